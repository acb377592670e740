//! Checks every interleaving of the dirty flag's protocol, on the library's own source.

#[expect(dead_code, reason = "only the protocol is used here")]
#[path = "../src/buffer/flagged.rs"]
mod flagged;

mod sync {
    pub(crate) use loom::sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    };
}

use flagged::Flagged;
use loom::{sync::Arc, thread};

fn flush(queue: &Flagged<Vec<u8>>, applied: &mut Vec<u8>, budget: usize) {
    if queue.is_raised() {
        queue.update(|work| applied.extend(work.drain(..budget.min(work.len()))));
    } else {
        assert!(!queue.hides_work(), "a race must not look like a fault");
    }
}

#[test]
fn a_push_that_races_with_a_flush_is_never_stranded() {
    for budget in [1, usize::MAX] {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(4);
        model.check(move || {
            let queue = Arc::new(Flagged::<Vec<u8>>::default());
            let pushers = [&[1, 2][..], &[3]].map(|values| {
                let queue = queue.clone();
                thread::spawn(move || {
                    values
                        .iter()
                        .for_each(|&it| queue.update(|work| work.push(it)))
                })
            });
            let mut applied = Vec::new();
            flush(&queue, &mut applied, budget);
            pushers
                .into_iter()
                .for_each(|pusher| pusher.join().unwrap());

            assert_eq!(queue.is_raised(), applied.len() < 3);
            assert_eq!(queue.len(), 3 - applied.len());
            while queue.is_raised() {
                flush(&queue, &mut applied, budget);
            }
            assert_eq!(applied.len(), 3);
            assert!(applied.iter().filter(|&&it| it != 3).eq(&[1, 2]));
        });
    }
}
