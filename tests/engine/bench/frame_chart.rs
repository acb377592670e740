//! Frame times as an SVG: a panel for each phase, in which each frame is a bar as wide as it is long.

use std::fmt::Write;

const COLOURS: [&str; 2] = ["#d9822b", "#2f7ed8"];
const LEFT: f64 = 48.0;
const PANEL: (f64, f64) = (330.0, 200.0);
const GAP: f64 = 30.0;
const TOP: f64 = 52.0;

/// Each panel has a title, and the milliseconds of each frame for each of the two `names`.
pub fn draw(names: [&str; 2], panels: [(&str, [&[f64]; 2]); 2]) -> String {
    let all = || panels.iter().flat_map(|it| it.1);
    let highest = all().flatten().copied().fold(0.0, f64::max);
    let highest = (highest / 100.0).ceil() * 100.0;
    let longest = all().map(|it| it.iter().sum()).fold(0.0, f64::max);
    let (width, bottom) = (LEFT + 2.0 * PANEL.0 + GAP + 12.0, TOP + PANEL.1);
    let y = |time: f64| bottom - time / highest * PANEL.1;

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}' font-family='sans-serif' \
         font-size='12' fill='#333'>\n<rect width='100%' height='100%' fill='#fff'/>\n\
         <text x='8' y='18'>Frame time, ms</text>\n",
        bottom + 28.0
    );
    let mut line = |text: String| _ = writeln!(svg, "{text}");
    for (place, (name, colour)) in names.iter().zip(COLOURS).enumerate() {
        let x = 200 + 120 * place;
        line(format!(
            "<rect x='{x}' y='8' width='12' height='12' fill='{colour}'/>"
        ));
        line(format!("<text x='{}' y='18'>{name}</text>", x + 16));
    }
    for time in (0..=highest as usize).step_by(100) {
        let y = y(time as f64);
        line(format!(
            "<path d='M{LEFT} {y:.1}H{}' stroke='#ddd'/>",
            width - 12.0
        ));
        line(format!(
            "<text x='{}' y='{:.1}' text-anchor='end'>{time}</text>",
            LEFT - 6.0,
            y + 4.0
        ));
    }
    for (place, (title, series)) in panels.into_iter().enumerate() {
        let left = LEFT + place as f64 * (PANEL.0 + GAP);
        let x = |time: f64| left + time / longest * PANEL.0;
        line(format!(
            "<text x='{left}' y='{}' font-weight='bold'>{title}</text>",
            TOP - 8.0
        ));
        for second in 0..=(longest / 1e3) as usize {
            let x = x(second as f64 * 1e3);
            line(format!(
                "<text x='{x:.1}' y='{}'>{second} s</text>",
                bottom + 18.0
            ));
        }
        for (frames, colour) in series.into_iter().zip(COLOURS) {
            let (mut path, mut elapsed) = (format!("M{left} {bottom}"), 0.0);
            for &frame in frames {
                elapsed += frame;
                _ = write!(path, "V{:.1}H{:.1}", y(frame), x(elapsed));
            }
            line(format!("<path d='{path}V{bottom}' fill='{colour}'/>"));
        }
    }
    svg + "</svg>\n"
}
