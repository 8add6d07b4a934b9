//! Five nodes in a ring each pass on a fifth of the messages, over UDP.
use std::time::Duration;
use turmoil::net::UdpSocket;

fn main() -> turmoil::Result {
    let messages: usize = std::env::args().nth(1).unwrap().parse()?;
    let mut simulation = turmoil::Builder::new()
        .simulation_duration(Duration::from_secs(1_000_000))
        .min_message_latency(Duration::from_millis(1))
        .max_message_latency(Duration::from_millis(10))
        .build();
    for node in 0..5 {
        simulation.client(format!("n{node}"), async move {
            let socket = UdpSocket::bind(("0.0.0.0", 1)).await?;
            let next = turmoil::lookup(format!("n{}", (node + 1) % 5));
            let mut token = [0; 64];
            for _ in 0..messages / 5 {
                socket.send_to(&token, (next, 1)).await?;
                socket.recv_from(&mut token).await?;
            }
            Ok(())
        });
    }
    simulation.run()
}
