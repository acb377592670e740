//! Draws the map and the figures.

use std::time::Duration;

use bevy_ecs::prelude::*;
use lifecycle::{flush_counters, prelude::*};
use ratatui::{
    Frame,
    layout::{Constraint, Layout},
    style::{Color, Stylize},
    text::Line,
};

use crate::{archetypes::*, game, terrain::Terrain};

pub fn draw(frame: &mut Frame, world: &mut World, frame_time: Duration) {
    let [top, map, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());

    let flushes = flush_counters(world);
    let figures = format!(
        " {} entities | frame {frame_time:.1?} | flushes {} executed, {} skipped",
        game::alive(world),
        flushes.executed,
        flushes.skipped,
    );
    let waiting = world.resource::<EntityQueue<Terrain>>().len();
    let keys = format!(" arrows steer | c clears | q quits | {waiting} terrain changes waiting");
    frame.render_widget(Line::from(figures).reversed(), top);
    frame.render_widget(Line::from(keys).reversed(), bottom);

    let Ok(&camera) = world
        .query_filtered::<&Position, With<Camera>>()
        .single(world)
    else {
        return;
    };
    let mut put = |position: Position, glyph: char, colour: Color| {
        // A cell is two columns wide, which makes it about square.
        let x = 2 * (position.cell().0 - camera.cell().0) + i32::from(map.width / 2);
        let y = position.cell().1 - camera.cell().1 + i32::from(map.height / 2);
        if (0..map.width.into()).contains(&x) && (0..map.height.into()).contains(&y) {
            frame.buffer_mut()[(map.x + x as u16, map.y + y as u16)]
                .set_char(glyph)
                .set_fg(colour);
        }
    };
    for (&position, ground) in world.query::<(&Position, &Ground)>().iter(world) {
        match ground {
            Ground::Water => put(position, '~', Color::Blue),
            Ground::Sand => put(position, '.', Color::Yellow),
            Ground::Grass => put(position, ',', Color::Green),
            Ground::Forest => put(position, '"', Color::Green),
            Ground::Rock => put(position, '^', Color::Gray),
        }
    }
    for &position in world.query_filtered::<&Position, With<Spark>>().iter(world) {
        put(position, '*', Color::LightYellow);
    }
    for &position in world
        .query_filtered::<&Position, With<Harmful>>()
        .iter(world)
    {
        put(position, 'o', Color::White);
    }
    for (&position, shielded) in world
        .query_filtered::<(&Position, Has<Shield>), With<Hostile>>()
        .iter(world)
    {
        put(position, if shielded { 'E' } else { 'e' }, Color::LightRed);
    }
    put(camera, '@', Color::LightCyan);
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use ratatui::{Terminal, backend::TestBackend};

    use super::*;
    use crate::{Options, systems};

    #[test]
    fn any_window_size_can_be_drawn() {
        let mut app = game::new(Options::parse_from(["chunks"]), systems::batched);
        app.update();
        for (width, height) in [(0, 0), (1, 1), (2, 3), (80, 24), (400, 120)] {
            let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
            let frame = terminal
                .draw(|frame| draw(frame, app.world_mut(), Duration::ZERO))
                .unwrap();
            let shows_player = frame
                .buffer
                .content()
                .iter()
                .any(|cell| cell.symbol() == "@");
            assert_eq!(shows_player, height >= 3);
        }
    }
}
