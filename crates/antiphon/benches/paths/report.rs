//! Samples, and the rows of the table.

use std::fmt;
use std::time::Instant;

/// Milliseconds since then.
pub(crate) fn since(began: Instant) -> f64 {
    began.elapsed().as_secs_f64() * 1e3
}

/// Its result, and the milliseconds that it took.
pub(crate) async fn timed<T>(work: impl Future<Output = T>) -> (T, f64) {
    let began = Instant::now();
    (work.await, since(began))
}

pub(crate) fn quantile(samples: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    assert!(!samples.is_empty(), "nothing was measured");
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() as f64 * share) as usize).min(samples.len() - 1)]
}

pub(crate) fn median(samples: impl IntoIterator<Item = f64>) -> f64 {
    quantile(samples, 0.5)
}

/// The median of each of `N` figures, over rounds that give them all.
pub(crate) fn medians<const N: usize>(rounds: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|place| median(rounds.iter().map(|round| round[place])))
}

enum Target {
    AtMost(f64),
    RatioAtMost(f64),
    RatioAtLeast(f64),
}

pub(crate) struct Figure {
    name: String,
    value: f64,
    unit: String,
    reference: Option<(String, f64)>,
    target: Option<Target>,
}

impl Figure {
    pub(crate) fn new(name: impl Into<String>, value: f64, unit: &str) -> Self {
        let name = name.into();
        assert!(value.is_finite(), "{name} came out as {value}");
        Self { name, value, unit: unit.to_owned(), reference: None, target: None }
    }

    pub(crate) fn ms(name: impl Into<String>, value: f64) -> Self {
        Self::new(name, value, "ms")
    }

    pub(crate) fn against(self, reference: &str, value: f64) -> Self {
        Self { reference: Some((reference.to_owned(), value)), ..self }
    }

    pub(crate) fn at_most(self, value: f64) -> Self {
        Self { target: Some(Target::AtMost(value)), ..self }
    }

    pub(crate) fn ratio_at_most(self, ratio: f64) -> Self {
        Self { target: Some(Target::RatioAtMost(ratio)), ..self }
    }

    pub(crate) fn ratio_at_least(self, ratio: f64) -> Self {
        Self { target: Some(Target::RatioAtLeast(ratio)), ..self }
    }

    fn ratio(&self) -> Option<f64> {
        self.reference.as_ref().map(|(_, reference)| self.value / reference).filter(|ratio| ratio.is_finite())
    }

    pub(crate) fn misses(&self) -> bool {
        match self.target {
            None => false,
            Some(Target::AtMost(most)) => self.value > most,
            Some(Target::RatioAtMost(most)) => self.ratio().is_none_or(|ratio| ratio > most),
            Some(Target::RatioAtLeast(least)) => self.ratio().is_none_or(|ratio| ratio < least),
        }
    }
}

fn row([name, value, unit, reference, whose, ratio, target]: [&str; 7]) -> String {
    format!("  {name:<66}{value:>8} {unit:<6}{reference:>9} {whose:<18}{ratio:>8}  {target}").trim_end().to_owned()
}

pub(crate) fn heading() -> String {
    row(["", "Figure", "", "Reference", "", "Ratio", "Target"])
}

fn rounded(number: f64) -> String {
    let decimals = usize::from(number < 100.0) + usize::from(number < 10.0);
    format!("{number:.decimals$}")
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (whose, reference) =
            self.reference.as_ref().map(|(whose, it)| (&**whose, rounded(*it))).unwrap_or_default();
        let ratio = self.ratio().map(|ratio| rounded(ratio) + "×").unwrap_or_default();
        let target = self.target.as_ref().map(|target| match target {
            Target::AtMost(most) => format!("≤ {most} {}", self.unit),
            Target::RatioAtMost(most) => format!("≤ {most}×"),
            Target::RatioAtLeast(least) => format!("≥ {least}×"),
        });
        let target = target.unwrap_or_default() + if self.misses() { "  MISSED" } else { "" };
        out.write_str(&row([&self.name, &rounded(self.value), &self.unit, &reference, whose, &ratio, &target]))
    }
}
