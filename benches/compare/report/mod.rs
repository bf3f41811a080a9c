//! Prints the table, and writes it and the chart to `target/tmp`.

mod chart;
mod table;

use std::path::Path;
use std::{fs, io};

use crate::harness::{Comparison, Contender, Figures, Row};

const OUTPUT: &str = env!("CARGO_TARGET_TMPDIR");

/// The most that a sleeper may take beyond its own frame, in bytes.
const SLEEPER_BYTES: f64 = 112.0;

/// A filtered run prints its rows, and leaves the files of the last whole run alone.
pub fn publish(mut rows: Vec<Row>, mut figures: Figures) -> io::Result<()> {
    let output = Path::new(OUTPUT);
    let whole = rows.iter().all(|row| {
        let measured = |(contender, _): &(_, _)| figures.get(&row.id, *contender).is_some();
        row.entries.iter().all(measured)
    });
    add_memory_rows(&output.join("sleeper-bytes.tsv"), &mut rows, &mut figures)?;
    rows.retain(|row| figures.has(&row.id));
    if rows.is_empty() {
        return Ok(());
    }

    let table = table::render(&rows, &figures);
    if whole {
        fs::create_dir_all(output)?;
        fs::write(output.join("performance.md"), &table)?;
        fs::write(output.join("performance.svg"), chart::render(&rows, &figures))?;
        println!("Wrote performance.md and performance.svg to {OUTPUT}\n");
    }
    print!("{table}");
    Ok(())
}

/// Takes over the figures that the `bytes` bench left, unless they are from an older build.
fn add_memory_rows(path: &Path, rows: &mut Vec<Row>, figures: &mut Figures) -> io::Result<()> {
    let Ok(text) = fs::read_to_string(path) else {
        return Ok(());
    };
    let fresh = path.metadata()?.modified()? >= std::env::current_exe()?.metadata()?.modified()?;
    fs::remove_file(path)?;
    for line in text.lines().filter(|_| fresh) {
        let malformed = || io::Error::other(format!("{}: bad line {line:?}", path.display()));
        let (title, bytes) = line.split_once('\t').ok_or_else(malformed)?;
        figures.insert(title, Contender::Segue, bytes.parse().map_err(|_| malformed())?);
        rows.push(Row::new(title, title, "bytes").compare(Comparison::Limit(SLEEPER_BYTES)));
    }
    Ok(())
}

/// Three significant digits, or a whole number with its thousands marked.
fn number(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        ..999.5 => format!("{value:.0}"),
        _ => {
            let mut digits = format!("{:.0}", value.abs());
            for comma in (1..digits.len()).rev().skip(2).step_by(3) {
                digits.insert(comma, ',');
            }
            if value < 0.0 { format!("-{digits}") } else { digits }
        }
    }
}
