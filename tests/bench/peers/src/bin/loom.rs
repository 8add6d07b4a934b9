//! Every schedule of three threads of three steps. loom reorders only steps that touch shared state.
use loom::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::Arc;

static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

fn main() {
    loom::model(|| {
        RUNS.fetch_add(1, SeqCst);
        let steps = Arc::new(AtomicUsize::new(0));
        let threads = [(); 3].map(|()| {
            let steps = steps.clone();
            loom::thread::spawn(move || {
                for _ in 0..3 {
                    steps.fetch_add(1, SeqCst);
                }
            })
        });
        for thread in threads {
            thread.join().unwrap();
        }
    });
    println!("runs {}", RUNS.load(SeqCst));
}
