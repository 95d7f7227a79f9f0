//! Random arrival times.

use fastrand::Rng;

/// The cycles below `cycles` in which events arrive, each with an index into `rates`, the mean arrivals per cycle.
/// Arrivals are independent, so several may share a cycle.
pub fn poisson(rates: &[f64], cycles: u64, seed: u64) -> impl Iterator<Item = (u64, usize)> + use<> {
    let mut total = 0.0;
    let running_sums: Vec<_> = rates
        .iter()
        .map(|rate| {
            total += rate;
            total
        })
        .collect();
    let (mut rng, mut time) = (Rng::with_seed(seed), 0.0);
    std::iter::from_fn(move || {
        time -= (1.0 - rng.f64()).ln() / total;
        let pick = rng.f64() * total;
        (total > 0.0 && time < cycles as f64).then(|| (time as u64, running_sums.partition_point(|sum| *sum <= pick)))
    })
}
