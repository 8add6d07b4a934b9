//! The locks and containers of tests/programs/lock_free.c, with the same arguments and memory orders.
//! State is shared through std's Arc, since loom would also reorder the counts of its own.
use loom::cell::UnsafeCell;
use loom::sync::Mutex;
use loom::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::Arc;

static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);

/// A pointer to a node is its index. The queue's first node is the one after this.
const NULL: usize = 0;

struct Node {
    next: AtomicUsize,
    value: UnsafeCell<usize>,
}

struct Shared {
    total: UnsafeCell<usize>,
    mutex: Mutex<()>,
    is_locked: AtomicBool,
    next: AtomicUsize,
    serving: AtomicUsize,
    top: AtomicUsize,
    head: AtomicUsize,
    tail: AtomicUsize,
    nodes: Vec<Node>,
}

unsafe impl Sync for Shared {}

fn replace(place: &AtomicUsize, old: usize, new: usize) -> bool {
    place.compare_exchange(old, new, AcqRel, Acquire).is_ok()
}

impl Shared {
    fn new(node_count: usize) -> Shared {
        let node = |_| Node { next: AtomicUsize::new(NULL), value: UnsafeCell::new(0) };
        Shared {
            total: UnsafeCell::new(0),
            mutex: Mutex::new(()),
            is_locked: AtomicBool::new(false),
            next: AtomicUsize::new(0),
            serving: AtomicUsize::new(0),
            top: AtomicUsize::new(NULL),
            head: AtomicUsize::new(NULL + 1),
            tail: AtomicUsize::new(NULL + 1),
            nodes: (0..node_count).map(node).collect(),
        }
    }

    fn add(&self, value: usize) {
        self.total.with_mut(|total| unsafe { *total += value });
    }

    fn fill(&self, node: usize, value: usize) {
        self.nodes[node].value.with_mut(|place| unsafe { *place = value });
    }

    fn value(&self, node: usize) -> usize {
        self.nodes[node].value.with(|place| unsafe { *place })
    }

    fn push_and_pop(&self, node: usize) -> usize {
        let mut old = self.top.load(Relaxed);
        loop {
            self.nodes[node].next.store(old, Relaxed);
            match self.top.compare_exchange_weak(old, node, Release, Relaxed) {
                Ok(_) => break,
                Err(found) => old = found,
            }
        }
        old = self.top.load(Acquire);
        loop {
            let next = self.nodes[old].next.load(Relaxed);
            match self.top.compare_exchange_weak(old, next, Acquire, Acquire) {
                Ok(_) => return self.value(old),
                Err(found) => old = found,
            }
        }
    }

    fn enqueue(&self, node: usize) {
        loop {
            let last = self.tail.load(Acquire);
            let next = self.nodes[last].next.load(Acquire);
            if next != NULL {
                replace(&self.tail, last, next);
            } else if replace(&self.nodes[last].next, NULL, node) {
                replace(&self.tail, last, node);
                return;
            }
        }
    }

    fn dequeue(&self) -> usize {
        loop {
            let first = self.head.load(Acquire);
            let last = self.tail.load(Acquire);
            let next = self.nodes[first].next.load(Acquire);
            if next == NULL {
                return 0;
            }
            if first == last {
                replace(&self.tail, last, next);
            } else if replace(&self.head, first, next) {
                return self.value(next);
            }
        }
    }

    /// Returns what it has taken from a container.
    fn act(&self, workload: &str, value: usize, node: usize) -> usize {
        match workload {
            "mutex" => {
                let _guard = self.mutex.lock().unwrap();
                self.add(value);
            }
            "test_and_set" => {
                while self.is_locked.swap(true, Acquire) {
                    loom::hint::spin_loop();
                }
                self.add(value);
                self.is_locked.store(false, Release);
            }
            "ticket" => {
                let ticket = self.next.fetch_add(1, Relaxed);
                while self.serving.load(Acquire) != ticket {
                    loom::hint::spin_loop();
                }
                self.add(value);
                self.serving.store(ticket + 1, Release);
            }
            "stack" => {
                self.fill(node, value);
                return self.push_and_pop(node);
            }
            "queue" => {
                self.fill(node, value);
                self.enqueue(node);
                return self.dequeue();
            }
            _ => panic!("no workload {workload}"),
        }
        0
    }
}

pub fn prove(arguments: &[String]) {
    let workload: &'static str = arguments[1].clone().leak();
    let threads: usize = arguments[2].parse().unwrap();
    let rounds: usize = arguments[3].parse().unwrap();
    loom::model(move || {
        RUNS.fetch_add(1, Relaxed);
        let shared = Arc::new(Shared::new(2 + threads * rounds));
        let spawn = |thread: usize| {
            let shared = shared.clone();
            let act = move |round| shared.act(workload, thread + 1, 2 + thread * rounds + round);
            loom::thread::spawn(move || (0..rounds).map(act).sum::<usize>())
        };
        let handles: Vec<_> = (0..threads).map(spawn).collect();
        let mut sum: usize = handles.into_iter().rev().map(|handle| handle.join().unwrap()).sum();
        sum += std::iter::repeat_with(|| shared.dequeue()).take_while(|&v| v != 0).sum::<usize>();
        sum += shared.total.with(|total| unsafe { *total });
        assert_eq!(sum, rounds * threads * (threads + 1) / 2);
    });
    println!("runs {}", RUNS.load(Relaxed));
}
