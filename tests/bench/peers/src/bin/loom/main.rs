//! Every schedule of three threads of three steps. loom reorders only steps that touch shared state.
//! The main thread is one of the three and joins none, since joins multiply loom's runs.
//! With arguments it runs a workload of `proofs` instead.
mod proofs;

use loom::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::Arc;

static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if arguments.len() > 1 {
        return proofs::prove(&arguments);
    }
    loom::model(|| {
        RUNS.fetch_add(1, SeqCst);
        let steps = Arc::new(AtomicUsize::new(0));
        let take_steps = move || {
            for _ in 0..3 {
                steps.fetch_add(1, SeqCst);
            }
        };
        loom::thread::spawn(take_steps.clone());
        loom::thread::spawn(take_steps.clone());
        take_steps();
    });
    println!("runs {}", RUNS.load(SeqCst));
}
