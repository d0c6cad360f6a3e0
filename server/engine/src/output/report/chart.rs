//! Figures in, shapes out. The template only draws them.

use serde::Serialize;

/// The most labels that fit under a chart of columns.
const MAX_LABELS: usize = 12;

/// One or two series of figures, over the same labels.
#[derive(Debug, Serialize)]
pub(super) struct Chart {
    title: &'static str,
    /// What the figures are, and what they are not.
    note: String,
    series: &'static [&'static str],
    rows: Vec<Row>,
    /// The marks on the scale, from the top down.
    ticks: Vec<String>,
    /// Under columns, only each so many labels are shown.
    label_step: usize,
}

#[derive(Debug, Serialize)]
struct Row {
    label: String,
    bars: Vec<Bar>,
}

#[derive(Debug, Serialize)]
struct Bar {
    /// Its length, as a percentage of the scale.
    share: f64,
    text: String,
}

impl Chart {
    /// A chart with a figure for each of `series` in each row, or `None` if all of them are 0.
    pub(super) fn new<const N: usize>(
        title: &'static str,
        series: &'static [&'static str; N],
        rows: impl IntoIterator<Item = (impl ToString, [f64; N])>,
        word: impl Fn(f64) -> String,
    ) -> Option<Self> {
        let rows: Vec<_> = rows.into_iter().collect();
        let greatest = rows.iter().flat_map(|(_, figures)| *figures).fold(0.0, f64::max);
        let top = (greatest > 0.0).then(|| round_up(greatest))?;
        let bar =
            |figure: f64| Bar { share: (1e4 * figure / top).round() / 1e2, text: word(figure) };
        let row = |(label, figures): &(_, [f64; N])| Row {
            label: ToString::to_string(label),
            bars: figures.map(bar).into(),
        };
        Some(Self {
            title,
            note: String::new(),
            series,
            ticks: [top, top / 2.0, 0.0].map(&word).into(),
            label_step: rows.len().div_ceil(MAX_LABELS),
            rows: rows.iter().map(row).collect(),
        })
    }

    pub(super) fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// The end of a scale that holds `figure`, with a round middle: a whole number, from 2 up.
fn round_up(figure: f64) -> f64 {
    let unit = 10_f64.powf(figure.log10().floor());
    let steps: &[f64] = match unit < 10.0 {
        true => &[2.0, 4.0, 6.0, 8.0],
        false => &[1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0],
    };
    steps.iter().map(|step| step * unit).find(|top| *top >= figure).unwrap_or(10.0 * unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_ends_on_a_round_figure() {
        assert_eq!([1.0, 3.0, 9.0, 100.0, 1_130.0].map(round_up), [2.0, 4.0, 10.0, 100.0, 1_200.0]);
    }

    #[test]
    fn nothing_but_zeros_makes_no_chart() {
        assert!(Chart::new("Cost", &["usd"], [("FL0", [0.0])], |usd| usd.to_string()).is_none());
    }
}
