// Counts words until it is ended, through iterators and a trait.
use std::collections::BTreeMap;

trait Tally {
    fn tally(&self) -> usize;
}

struct Text<T>(Vec<T>);

impl<T: Ord + Clone> Tally for Text<T> {
    #[inline(never)]
    fn tally(&self) -> usize {
        let mut counts = BTreeMap::new();
        for word in &self.0 {
            *counts.entry(word.clone()).or_insert(0usize) += 1;
        }
        counts.values().filter(|count| **count > 1).sum()
    }
}

fn main() {
    let text = Text((0..1000).map(|n| format!("w{}", n % 97)).collect());
    while text.tally() > 0 {}
}
