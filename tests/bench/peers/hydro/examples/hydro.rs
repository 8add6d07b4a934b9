//! Every way to batch COUNT items. The clock starts after the flow is compiled.
use hydro_lang::live_collections::stream::{ExactlyOnce, NoOrder, TotalOrder};
use hydro_lang::prelude::*;
use std::time::Instant;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let count: i64 = arguments[2].parse().unwrap();
    let mut flow = FlowBuilder::new();
    let node = flow.process::<()>();
    let tick = node.tick();
    let start;
    let runs = if arguments[1] == "ordered_batch" {
        let (sender, input) = node.sim_input::<i64, TotalOrder, ExactlyOnce>();
        let output = input.batch(&tick, nondet!(/** explored */)).all_ticks().sim_output();
        let simulation = flow.sim().compiled();
        start = Instant::now();
        simulation.exhaustive(async || {
            sender.send_many(0..count);
            assert_eq!(output.collect::<Vec<_>>().await.len(), count as usize);
        })
    } else {
        let (sender, input) = node.sim_input::<i64, NoOrder, ExactlyOnce>();
        let output = input.batch(&tick, nondet!(/** explored */)).all_ticks().sim_output();
        let simulation = flow.sim().compiled();
        start = Instant::now();
        simulation.exhaustive(async || {
            sender.send_many_unordered(0..count);
            assert_eq!(output.collect_sorted::<Vec<_>>().await.len(), count as usize);
        })
    };
    println!("\nruns {runs}\nown_seconds {}", start.elapsed().as_secs_f64());
}
