//! Line charts as SVG.

use std::ops::RangeInclusive;

const COLOURS: [&str; 2] = ["#1769aa", "#d9822b"];
/// Of each panel: its frame's left and top within it, the frame's size, and its whole height.
const CORNER: (f64, f64) = (70.0, 40.0);
const SIZE: (f64, f64) = (610.0, 200.0);
const HEIGHT: f64 = 280.0;

/// With its unit.
pub(crate) enum Axis {
    /// From zero to this.
    Linear(&'static str, f64),
    /// Over these powers of ten.
    Log(&'static str, RangeInclusive<i32>),
}

pub(crate) struct Panel<'a> {
    pub(crate) title: &'a str,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) lines: Vec<(&'a str, Vec<(f64, f64)>)>,
}

impl Axis {
    /// How far along it a value is, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let share = match self {
            Axis::Linear(_, end) => value / end,
            Axis::Log(_, powers) => {
                (value.log10() - f64::from(*powers.start())) / f64::from(powers.end() - powers.start())
            }
        };
        share.clamp(0.0, 1.0)
    }

    fn marks(&self) -> Vec<(f64, String)> {
        let (unit, values): (_, Vec<f64>) = match self {
            Axis::Linear(unit, end) => (unit, (0..=5).map(|fifth| end * f64::from(fifth) / 5.0).collect()),
            Axis::Log(unit, powers) => (unit, powers.clone().map(|power| 10f64.powi(power)).collect()),
        };
        values.into_iter().map(|value| (self.share(value), format!("{value} {unit}"))).collect()
    }
}

impl Panel<'_> {
    fn elements(&self, top: f64) -> Vec<String> {
        let (x, y) = (|share: f64| CORNER.0 + SIZE.0 * share, |share: f64| top + CORNER.1 + SIZE.1 * (1.0 - share));
        let text =
            |x: f64, y: f64, style: &str, words: &str| format!(r#"<text x="{x:.0}" y="{y:.0}" {style}>{words}</text>"#);
        let line = |points: &[(f64, f64)], colour: &str| {
            let points: Vec<_> = points.iter().map(|point| format!("{:.1},{:.1}", x(point.0), y(point.1))).collect();
            format!(r#"<polyline fill="none" stroke="{colour}" stroke-width="1.5" points="{}"/>"#, points.join(" "))
        };
        let mut all = vec![text(16.0, top + 24.0, r#"font-size="15" font-weight="bold""#, self.title)];
        for (share, label) in self.x.marks() {
            all.push(line(&[(share, 0.0), (share, 1.0)], "#e4e7ea"));
            all.push(text(x(share), y(0.0) + 18.0, r#"text-anchor="middle""#, &label));
        }
        for (share, label) in self.y.marks() {
            all.push(line(&[(0.0, share), (1.0, share)], "#e4e7ea"));
            all.push(text(x(0.0) - 8.0, y(share) + 4.0, r#"text-anchor="end""#, &label));
        }
        for (((name, points), colour), row) in self.lines.iter().zip(COLOURS).zip(1..) {
            let points: Vec<_> = points.iter().map(|point| (self.x.share(point.0), self.y.share(point.1))).collect();
            all.push(line(&points, colour));
            all.push(text(
                x(1.0) - 8.0,
                y(1.0) + 18.0 * f64::from(row),
                &format!(r#"text-anchor="end" fill="{colour}""#),
                name,
            ));
        }
        all
    }
}

/// The panels, one above another.
pub(crate) fn svg(panels: &[Panel]) -> String {
    let height = HEIGHT * panels.len() as f64;
    let elements: Vec<_> =
        (0..).zip(panels).flat_map(|(index, panel)| panel.elements(HEIGHT * f64::from(index))).collect();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 720 {height}\" font-family=\"sans-serif\" font-size=\"13\" \
         fill=\"#222\">\n<rect width=\"720\" height=\"{height}\" fill=\"#fff\"/>\n{}\n</svg>\n",
        elements.join("\n")
    )
}
