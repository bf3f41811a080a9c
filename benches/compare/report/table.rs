//! The Markdown table.

use super::number;
use crate::harness::{Comparison, Contender, Figures, Rival, Row};

const RATIO_COLUMNS: [&str; 3] = ["Against boxed", "Against the best library", "Other"];

const LEGEND: &str = "Against a rival, a ratio is the rival's time over segue's: below 1x, segue is \
    slower. \"Boxed\" is the faster of the two boxed schedulers unless one is named.";

/// What the table says about one comparison.
struct Finding {
    text: String,
    /// The goal, and whether it was met.
    goal: Option<(String, bool)>,
}

pub fn render(rows: &[Row], figures: &Figures) -> String {
    let contenders = Contender::ALL.map(Contender::id);
    let header = [&["Work", "Unit"], &contenders[..], &RATIO_COLUMNS].concat();
    let rule =
        [&["---"; 2][..], &contenders.map(|_| "---:"), &RATIO_COLUMNS.map(|_| "---")].concat();
    let mut lines = vec![header.join(" | "), rule.join(" | ")];
    let (mut goals, mut goals_met) = (0, 0);

    for row in rows {
        let mut ratios = RATIO_COLUMNS.map(|_| Vec::new());
        for comparison in &row.comparisons {
            let Some(Finding { mut text, goal }) = find(comparison, &row.id, figures) else {
                continue;
            };
            if let Some((goal, met)) = goal {
                goals += 1;
                goals_met += u32::from(met);
                text += &format!(" ({goal}: {})", if met { "met" } else { "**missed**" });
            }
            ratios[column(comparison)].push(text);
        }
        let mut cells = vec![row.title.clone(), row.unit.to_owned()];
        let figure = |contender| figures.get(&row.id, contender).map(number).unwrap_or_default();
        cells.extend(Contender::ALL.map(figure));
        cells.extend(ratios.map(|texts| texts.join("; ")));
        lines.push(cells.join(" | "));
    }

    let table: String = lines.iter().map(|line| format!("| {line} |\n")).collect();
    format!("{LEGEND} Goals met: {goals_met} of {goals}.\n\n{table}")
}

fn column(comparison: &Comparison) -> usize {
    match comparison {
        Comparison::Speedup(Rival::Boxed | Rival::BoxedHeap, _) => 0,
        Comparison::Speedup(Rival::Library, _) => 1,
        _ => 2,
    }
}

/// Gives `None` if a filter left out a figure that the comparison needs.
fn find(comparison: &Comparison, row: &str, figures: &Figures) -> Option<Finding> {
    let ours = figures.get(row, Contender::Segue)?;
    let (text, goal) = match comparison {
        Comparison::Speedup(rival, goal) => {
            let (best, theirs) = figures.best(row, *rival)?;
            let ratio = theirs / ours;
            let text = match rival {
                Rival::Boxed | Rival::Library => times(ratio),
                _ => format!("{} against {}", times(ratio), best.id()),
            };
            (text, goal.map(|goal| (format!("goal {goal}x"), ratio >= goal)))
        }
        Comparison::Growth { row, label, limit } => {
            let ratio = ours / figures.get(row, Contender::Segue)?;
            let goal = (format!("at most {limit}x"), ratio <= *limit);
            (format!("{} {label}", times(ratio)), Some(goal))
        }
        Comparison::Surplus(contender) => {
            let surplus = ours - figures.get(row, *contender)?;
            (format!("segue adds {} ns", number(surplus)), None)
        }
        Comparison::Limit(limit) => {
            let goal = (format!("at most {limit}"), ours <= *limit);
            (number(ours), Some(goal))
        }
        Comparison::BreakEven(sweep) => (break_even(sweep, figures)?, None),
    };
    Some(Finding { text, goal })
}

fn times(ratio: f64) -> String {
    format!("{}x", number(ratio))
}

/// Interpolates in a straight line between the two shares at which the lead changes hands.
fn break_even(sweep: &[(f64, String)], figures: &Figures) -> Option<String> {
    let lead = |(percent, row): &(f64, String)| {
        let lead = figures.get(row, Contender::System)? - figures.get(row, Contender::Segue)?;
        Some((*percent, lead))
    };
    let leads: Vec<_> = sweep.iter().map(lead).collect::<Option<_>>()?;
    Some(match leads.iter().position(|&(_, lead)| lead < 0.0) {
        None => format!("still ahead at {}% active", leads.last()?.0),
        Some(0) => format!("already behind at {}% active", leads[0].0),
        Some(first_loss) => {
            let ((low, ahead), (high, behind)) = (leads[first_loss - 1], leads[first_loss]);
            let percent = low + (high - low) * ahead / (ahead - behind);
            format!("break-even at {percent:.1}% active")
        }
    })
}
