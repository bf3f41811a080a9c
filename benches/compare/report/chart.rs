//! The SVG chart. It has no background, and its colours read on both white and near-black.

use super::number;
use crate::harness::{Contender, Figures, Rival, Row};

const INK: &str = "#737b86";
const SERIES: [(Rival, &str, &str); 3] = [
    (Rival::Only(Contender::Segue), "segue", "#e8710a"),
    (Rival::Boxed, "plain boxed coroutines, at their best", "#3d8bd9"),
    (Rival::Library, "the best async executor", "#9099a4"),
];

const WIDTH: f64 = 860.0;
const HEADER: f64 = 84.0;
const BARS_LEFT: f64 = 330.0;
const LONGEST_BAR: f64 = 400.0;
const BAR: f64 = 11.0;
const BAR_PITCH: f64 = 14.0;
const ROW_GAP: f64 = 16.0;

pub fn render(rows: &[Row], figures: &Figures) -> String {
    let title = "Nanoseconds per operation";
    let note = "Shorter is better. Each group has its own scale.";
    let mut body = text(12.0, 22.0, r#"font-size="16" font-weight="600""#, title);
    body += &text(WIDTH - 12.0, 22.0, r#"text-anchor="end""#, note);
    for ((_, name, colour), x) in SERIES.into_iter().zip([12.0, 100.0, 380.0]) {
        body += &bar(x, 42.0, BAR, colour);
        body += &text(x + BAR + 6.0, 52.0, "", name);
    }

    let mut top = HEADER;
    for row in rows.iter().filter(|row| row.charted) {
        let measured = |(rival, _, colour)| Some((figures.best(&row.id, rival)?, colour));
        let bars: Vec<_> = SERIES.into_iter().filter_map(measured).collect();
        let slowest = bars.iter().map(|((_, nanos), _)| *nanos).fold(0.0, f64::max);
        let middle = top + bars.len() as f64 * BAR_PITCH / 2.0;
        body += &text(BARS_LEFT - 12.0, middle + 3.0, r#"text-anchor="end""#, &row.title);
        for ((contender, nanos), colour) in bars {
            let length = LONGEST_BAR * nanos / slowest;
            let label = match contender {
                Contender::Segue => {
                    format!(r#"<tspan font-weight="700">{}</tspan>"#, number(nanos))
                }
                _ => format!("{} {}", number(nanos), contender.id()),
            };
            body += &bar(BARS_LEFT, top, length, colour);
            body += &text(BARS_LEFT + length + 6.0, top + BAR - 1.5, r#"font-size="11""#, &label);
            top += BAR_PITCH;
        }
        top += ROW_GAP;
    }

    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {top}\" width=\"{WIDTH}\" \
         height=\"{top}\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" \
         font-size=\"13\" fill=\"{INK}\">\n<title>{title}</title>\n{body}</svg>\n"
    )
}

fn text(x: f64, y: f64, style: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{content}</text>\n")
}

fn bar(x: f64, y: f64, length: f64, colour: &str) -> String {
    format!(
        "<rect x=\"{x}\" y=\"{y}\" width=\"{length:.1}\" height=\"{BAR}\" rx=\"2\" fill=\"{colour}\"/>\n"
    )
}
