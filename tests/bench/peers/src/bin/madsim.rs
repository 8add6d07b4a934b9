//! Five nodes in a ring each pass on a fifth of the messages. The default latency is 1 to 10 ms.
use madsim::{net::Endpoint, runtime::Runtime, time};
use std::net::SocketAddr;

fn main() {
    let messages: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let address = |node: u8| SocketAddr::from(([10, 0, 0, node % 5 + 1], 1));
    let runtime = Runtime::new();
    let tasks = [0, 1, 2, 3, 4].map(|node| {
        runtime.create_node().ip(address(node).ip()).build().spawn(async move {
            let endpoint = Endpoint::bind(address(node)).await.unwrap();
            time::sleep(time::Duration::from_secs(1)).await; // until all are bound
            let mut token = [0; 64];
            for _ in 0..messages / 5 {
                endpoint.send_to(address(node + 1), 0, &token).await.unwrap();
                endpoint.recv_from(0, &mut token).await.unwrap();
            }
        })
    });
    runtime.block_on(async {
        for task in tasks {
            task.await.unwrap();
        }
    });
}
