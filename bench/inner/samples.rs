//! What a series of timings comes to.

use std::time::Duration;

pub fn median_micros(mut samples: Vec<Duration>) -> f64 {
    samples.sort();
    samples.get(samples.len() / 2).map_or(f64::NAN, |median| median.as_nanos() as f64 / 1e3)
}
