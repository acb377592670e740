//! Lines up the cells of a table for a terminal.

use core::{array, fmt, iter};

use crate::buffer::Caller;

/// The cell for a line of code.
pub(super) fn place(line: Caller) -> String {
    line.map_or_else(String::new, |it| format!("{}:{}", it.file(), it.line()))
}

/// The first `numbers` columns are aligned to the right.
pub(super) fn write_table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    head: [&str; N],
    numbers: usize,
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = iter::once(head.map(String::from)).chain(rows).collect();
    let widths: [usize; N] = array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0)
    });
    for row in &rows {
        let pad = |(column, cell): (usize, &String)| match column < numbers {
            true => format!("{cell:>width$}", width = widths[column]),
            false => format!("{cell:width$}", width = widths[column]),
        };
        let cells = row.iter().enumerate().map(pad);
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}
