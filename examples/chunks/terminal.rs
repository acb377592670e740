//! The interactive loop.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bevy_ecs::prelude::*;
use lifecycle::{FlushReport, StreamBudget, flush_report};
use ratatui::crossterm::{
    event::{self, KeyCode, KeyEvent, KeyModifiers},
    execute,
    style::Print,
    terminal::SetTitle,
};

use crate::{
    Options,
    archetypes::{Ship, Velocity},
    game::{self, SHIP_SPEED, Side, TICK},
    graph::FrameTimes,
    view,
};

const TERRAIN_BUDGET: Duration = Duration::from_millis(1);

const PUSH_TITLE: &str = "\x1b[22;0t";
const POP_TITLE: &str = "\x1b[23;0t";

/// Gives the terminal back on any way out of [`play`].
struct Restore;

impl Drop for Restore {
    fn drop(&mut self) {
        // After a panic, ratatui's hook has done so before printing the message.
        if !std::thread::panicking() {
            let _ = ratatui::try_restore();
        }
        let _ = execute!(io::stdout(), Print(POP_TITLE));
    }
}

pub fn play(options: Options) -> io::Result<FlushReport> {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    execute!(io::stdout(), Print(PUSH_TITLE))?;
    let _restore = Restore;
    let mut terminal = ratatui::try_init()?;

    let mut app = game::new(options.seed, &[Side::Lifecycle, Side::Bevy]);
    app.insert_resource(match options.budget {
        Some(tiles) => StreamBudget::Items(tiles as usize),
        None => StreamBudget::Time(TERRAIN_BUDGET),
    });
    let mut times = FrameTimes::default();
    'game: while !stop.load(Ordering::Relaxed) {
        let start = Instant::now();
        app.update();
        times.push(*app.world().resource(), start.elapsed());

        let world = app.world_mut();
        execute!(
            io::stdout(),
            SetTitle(format!("chunks: {} entities", game::alive(world)))
        )?;
        terminal.draw(|frame| view::draw(frame, world, &times))?;

        while event::poll(TICK.saturating_sub(start.elapsed()))? {
            if let Some(key) = event::read()?.as_key_press_event()
                && !obey(key, world)
            {
                break 'game;
            }
        }
    }
    Ok(flush_report(app.world()))
}

/// Returns whether to go on.
fn obey(key: KeyEvent, world: &mut World) -> bool {
    let mut steer = |turns| {
        for mut velocity in world
            .query_filtered::<&mut Velocity, With<Ship>>()
            .iter_mut(world)
        {
            *velocity = Velocity::towards(turns, SHIP_SPEED);
        }
    };
    match key.code {
        KeyCode::Char('q') | KeyCode::Esc => return false,
        KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
        KeyCode::Char('c') => game::clear_level(world),
        KeyCode::Char(' ') => game::switch_sides(world),
        KeyCode::Right => steer(0.0),
        KeyCode::Up => steer(0.25),
        KeyCode::Left => steer(0.5),
        KeyCode::Down => steer(0.75),
        _ => {}
    }
    true
}
