//! Lays out the screen.

use bevy_ecs::prelude::*;
use lifecycle::Streaming;
use ratatui::{
    prelude::*,
    widgets::{Paragraph, Wrap},
};

use crate::{
    game::{self, Side},
    graph::FrameTimes,
    map,
};

const KEYS: &str = " space switches lifecycle and plain Bevy | arrows steer | c clears | q quits";

pub fn draw(frame: &mut Frame, world: &mut World, times: &FrameTimes) {
    let legend = map::legend();
    let legend_rows = if legend.width() > frame.area().width.into() {
        2
    } else {
        1
    };
    let [status_row, map_area, legend_area, graph_area, keys_row] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(3),
        Constraint::Length(legend_rows),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());

    let figures = format!(
        " {} entities | {} sparks reused | {} chunks stream",
        game::alive(world),
        lifecycle::flush_counters(world).reused,
        world.query::<&Streaming>().iter(world).len(),
    );
    frame.render_widget(
        world.resource::<Side>().label() + figures.into(),
        status_row,
    );
    map::draw(world, map_area, frame.buffer_mut());
    frame.render_widget(
        Paragraph::new(legend).wrap(Wrap { trim: false }),
        legend_area,
    );
    frame.render_widget(times, graph_area);
    frame.render_widget(Line::from(KEYS).reversed(), keys_row);
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ratatui::backend::TestBackend;

    use super::*;

    fn screen(width: u16, height: u16, times: &FrameTimes) -> String {
        let mut app = game::new(1, &[Side::Lifecycle]);
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let frame = terminal.draw(|frame| draw(frame, app.world_mut(), times));
        let cells = frame.unwrap().buffer.content().iter();
        cells.map(|cell| cell.symbol()).collect()
    }

    #[test]
    fn any_window_size_can_be_drawn() {
        let mut times = FrameTimes::default();
        times.push(Side::Bevy, Duration::ZERO);
        for (width, height) in [(0, 0), (1, 1), (2, 3), (80, 24), (400, 120)] {
            let screen = screen(width, height, &times);
            // One is the legend's.
            assert_eq!(screen.matches('@').count() == 2, height >= 24);
            assert_eq!(screen.contains("^ rock"), height >= 24);
        }
    }

    #[test]
    fn the_graph_sums_up_each_sides_visible_frames() {
        let mut times = FrameTimes::default();
        times.push(Side::Bevy, Duration::from_secs(1));
        for _ in 0..40 {
            times.push(Side::Bevy, Duration::from_millis(2));
            times.push(Side::Bevy, Duration::from_millis(20));
            times.push(Side::Lifecycle, Duration::from_millis(1));
        }
        let screen = screen(120, 40, &times);
        assert!(screen.contains("0 to 20ms"));
        assert!(screen.contains("plain Bevy  mean 11.0ms, longest 20.0ms"));
        assert!(screen.contains("lifecycle  mean 1.0ms, longest 1.0ms"));
    }
}
