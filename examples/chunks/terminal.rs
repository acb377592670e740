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
use ratatui::crossterm::{
    event::{self, KeyCode, KeyEvent, KeyModifiers},
    execute,
    style::Print,
    terminal::SetTitle,
};

use crate::{
    Options,
    archetypes::{Camera, Velocity},
    game::{self, CAMERA_SPEED, TICK},
    systems, view,
};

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

pub fn play(options: Options) -> io::Result<()> {
    let stop = Arc::new(AtomicBool::new(false));
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    execute!(io::stdout(), Print(PUSH_TITLE))?;
    let _restore = Restore;
    let mut terminal = ratatui::try_init()?;

    let mut app = game::new(options, systems::batched);
    let mut frame_time = Duration::ZERO;
    while !stop.load(Ordering::Relaxed) {
        let start = Instant::now();
        app.update();
        frame_time = (frame_time * 7 + start.elapsed()) / 8;

        let world = app.world_mut();
        execute!(
            io::stdout(),
            SetTitle(format!("chunks: {} entities", game::alive(world)))
        )?;
        terminal.draw(|frame| view::draw(frame, world, frame_time))?;

        while event::poll(TICK.saturating_sub(start.elapsed()))? {
            if let Some(key) = event::read()?.as_key_press_event()
                && !obey(key, world)
            {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// Returns whether to go on.
fn obey(key: KeyEvent, world: &mut World) -> bool {
    let mut steer = |turns| {
        for mut velocity in world
            .query_filtered::<&mut Velocity, With<Camera>>()
            .iter_mut(world)
        {
            *velocity = Velocity::towards(turns, CAMERA_SPEED);
        }
    };
    match key.code {
        KeyCode::Char('q') | KeyCode::Esc => return false,
        KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return false,
        KeyCode::Char('c') => game::clear_level(world),
        KeyCode::Right => steer(0.0),
        KeyCode::Down => steer(0.25),
        KeyCode::Left => steer(0.5),
        KeyCode::Up => steer(0.75),
        _ => {}
    }
    true
}
