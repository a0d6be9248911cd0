//! Rows as an SVG: bars of time and of bits for each workload, on logarithmic scales.

use std::fmt::Write;

use anyhow::Result;
use serde::Deserialize;

use super::table::figure;
use crate::library::Library;

#[derive(Deserialize)]
pub struct Plotted {
    workload: String,
    library: Library,
    server_ms_per_tick: f64,
    bits_per_update: Option<f64>,
}

const WORKLOADS: [&str; 6] = ["arena", "sparse", "join", "world", "live-arena", "live-world"];
const LINE: usize = 18;
const PANEL: f64 = 270.0;

/// A title, a left edge, and the powers of ten at its two ends.
const SCALES: [(&str, f64, [i32; 2]); 2] = [("server ms per tick", 210.0, [-1, 4]), ("bits per update", 540.0, [0, 3])];

pub fn plot(rows: &[Plotted]) -> Result<String> {
    let along =
        |value: f64, [low, high]: [i32; 2]| (PANEL * (value.log10() - f64::from(low)) / f64::from(high - low)).max(1.0);
    let (mut bars, mut y) = (String::new(), 3 * LINE);
    for workload in WORKLOADS {
        writeln!(bars, r#"<text x="8" y="{y}" font-weight="bold">{workload}</text>"#)?;
        for row in rows.iter().filter(|row| row.workload == workload && row.library != Library::StatecastBevy) {
            let colour = if row.library == Library::Statecast { "#1769aa" } else { "#a3abb3" };
            writeln!(bars, r#"<text x="90" y="{y}">{}</text>"#, row.library)?;
            for ((_, left, ends), value) in SCALES.into_iter().zip([Some(row.server_ms_per_tick), row.bits_per_update])
            {
                let Some((value, width)) = value.map(|value| (figure(value), along(value, ends))) else { continue };
                writeln!(bars, r#"<rect x="{left}" y="{}" width="{width:.0}" height="13" fill="{colour}"/>"#, y - 11)?;
                writeln!(bars, r#"<text x="{:.0}" y="{y}">{value}</text>"#, left + width + 4.0)?;
            }
            y += LINE;
        }
        y += LINE / 2;
    }
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="850" height="{y}" font-family="sans-serif" font-size="12">"#
    );
    writeln!(svg, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
    for (title, left, ends) in SCALES {
        writeln!(svg, r#"<text x="{left}" y="14" font-weight="bold">{title}, logarithmic</text>"#)?;
        for value in (ends[0]..=ends[1]).map(|power| 10f64.powi(power)) {
            let x = left + along(value, ends);
            writeln!(
                svg,
                r##"<path d="M{x:.0} 36V{y}" stroke="#e8eaed"/><text x="{x:.0}" y="32" text-anchor="middle" fill="#667">{value}</text>"##
            )?;
        }
    }
    Ok(svg + &bars + "</svg>\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_is_as_long_as_its_logarithm() {
        let rows = r#"[{"workload": "arena", "library": "colyseus-views", "server_ms_per_tick": 10, "bits_per_update": null}]"#;
        let svg = plot(&serde_json::from_str::<Vec<_>>(rows).unwrap()).unwrap();
        assert!(svg.contains(r#"width="108" height="13""#) && svg.matches("height=\"13\"").count() == 1, "{svg}");
    }
}
