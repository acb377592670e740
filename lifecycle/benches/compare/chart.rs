//! The speed-ups of one run, as a bar chart in SVG.

const ROW: usize = 22;
const TOP: usize = 44;
const LABELS: f64 = 350.0;
const BARS: f64 = 400.0;

pub fn draw(bars: &[(&str, f64)], size: usize) -> String {
    let scale = BARS
        / bars
            .iter()
            .map(|&(_, speed_up)| speed_up)
            .fold(1.0, f64::max);
    let (width, bottom) = (LABELS + BARS + 60.0, TOP + ROW * bars.len());
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='{LABELS}' y='22' font-weight='bold'>Speed-up at {size} changes; the line is the peer</text>\n",
        bottom + 10,
    );
    for (place, &(name, speed_up)) in bars.iter().enumerate() {
        let (y, length) = (TOP + ROW * place, speed_up * scale);
        let colour = if speed_up < 1.05 {
            "#9aa5b1"
        } else {
            "#2f7dc4"
        };
        svg += &format!(
            "<text x='{}' y='{baseline}' text-anchor='end'>{}</text>\n\
             <rect x='{LABELS}' y='{y}' width='{length:.1}' height='16' fill='{colour}'/>\n\
             <text x='{:.1}' y='{baseline}'>{speed_up:.2}×</text>\n",
            LABELS - 8.0,
            name.replace('`', ""),
            LABELS + length.max(scale) + 6.0,
            baseline = y + 13,
        );
    }
    let peer = LABELS + scale;
    svg + &format!(
        "<path d='M{peer:.1} {} V{bottom}' stroke='black'/>\n</svg>\n",
        TOP - 6
    )
}
