//! The graph of frame times.

use std::{collections::VecDeque, time::Duration};

use ratatui::{
    prelude::*,
    widgets::{Block, Borders, RenderDirection, Sparkline, SparklineBar},
};

use crate::game::Side;

/// The graph is never scaled up further, so that a calm run looks calm.
const LOWEST_CEILING: Duration = Duration::from_millis(10);
const REMEMBERED: usize = 1_000;

/// How long each `App::update` took, the newest first.
#[derive(Default)]
pub struct FrameTimes(VecDeque<(Side, Duration)>);

impl FrameTimes {
    pub fn push(&mut self, side: Side, time: Duration) {
        self.0.truncate(REMEMBERED);
        self.0.push_front((side, time));
    }
}

impl Side {
    pub fn label(self) -> Span<'static> {
        match self {
            Side::Lifecycle => " lifecycle ".black().on_green(),
            Side::Bevy => " plain Bevy ".black().on_red(),
        }
    }

    fn colour(self) -> Color {
        match self {
            Side::Lifecycle => Color::Green,
            Side::Bevy => Color::Red,
        }
    }
}

impl Widget for &FrameTimes {
    fn render(self, area: Rect, buffer: &mut Buffer) {
        let shown = || self.0.iter().take(area.width.into());
        let ceiling = shown().map(|it| it.1).fold(LOWEST_CEILING, Duration::max);
        let mut block = Block::new()
            .borders(Borders::TOP)
            .title(format!(" Frame times, 0 to {ceiling:.0?} "));
        for side in [Side::Bevy, Side::Lifecycle] {
            let times = || shown().filter(|it| it.0 == side).map(|it| it.1);
            if let Some(longest) = times().max() {
                let mean = times().sum::<Duration>() / times().count() as u32;
                let figures = format!(" mean {mean:.1?}, longest {longest:.1?} ");
                block = block.title(vec![side.label(), figures.into()]);
            }
        }
        let bars = shown().map(|&(side, time)| {
            SparklineBar::from(time.as_micros() as u64).style(Style::from(side.colour()))
        });
        Sparkline::default()
            .block(block)
            .data(bars)
            .max(ceiling.as_micros() as u64)
            .direction(RenderDirection::RightToLeft)
            .render(area, buffer);
    }
}
