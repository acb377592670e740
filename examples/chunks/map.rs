//! Draws the world around the ship, and the legend.

use bevy_ecs::prelude::*;
use bevy_math::{Vec2, Vec3Swizzles};
use bevy_transform::prelude::*;
use ratatui::prelude::*;

use crate::archetypes::*;

/// The tiles under one character, which is twice as high as it is wide.
const CELL: Vec2 = Vec2::new(2.0, 4.0);

/// A character, its colour, and its name in the legend.
#[derive(Clone, Copy)]
struct Glyph(char, Color, &'static str);

const SHIP: Glyph = Glyph('@', Color::LightCyan, "ship");
const SHOT: Glyph = Glyph('o', Color::White, "shot");
const SPARK: Glyph = Glyph('*', Color::LightYellow, "spark");
const ENEMY: Glyph = Glyph('e', Color::LightRed, "enemy");
const SHIELDED: Glyph = Glyph('E', Color::LightRed, "shielded");
const DRONE: Glyph = Glyph('+', Color::LightMagenta, "drone");
/// In the order of [`Ground`].
const GROUNDS: [Glyph; 5] = [
    Glyph('~', Color::Indexed(26), "water"),
    Glyph('.', Color::Indexed(143), "sand"),
    Glyph(',', Color::Indexed(64), "grass"),
    Glyph('"', Color::Indexed(28), "forest"),
    Glyph('^', Color::Indexed(244), "rock"),
];

pub fn legend() -> Line<'static> {
    let glyphs = [SHIP, SHOT, SPARK, ENEMY, SHIELDED, DRONE].into_iter();
    let entry =
        |Glyph(glyph, colour, name)| [format!(" {glyph}").fg(colour), format!(" {name} ").into()];
    glyphs.chain(GROUNDS).flat_map(entry).collect()
}

pub fn draw(world: &mut World, area: Rect, buffer: &mut Buffer) {
    let cell = |at: &GlobalTransform| (at.translation().xy() / CELL).floor().as_ivec2();
    let mut ships = world.query_filtered::<&GlobalTransform, With<Ship>>();
    let Ok(centre) = ships.single(world).map(cell) else {
        return;
    };
    let mut put = |at: &GlobalTransform, Glyph(glyph, colour, _)| {
        let offset = cell(at) - centre;
        let x = i32::from(area.width / 2) + offset.x;
        let y = i32::from(area.height / 2) - offset.y;
        if (0..area.width.into()).contains(&x) && (0..area.height.into()).contains(&y) {
            buffer[(area.x + x as u16, area.y + y as u16)]
                .set_char(glyph)
                .set_fg(colour);
        }
    };
    for (at, &ground) in world.query::<(&GlobalTransform, &Ground)>().iter(world) {
        put(at, GROUNDS[ground as usize]);
    }
    layer::<Spark>(world, |at| put(at, SPARK));
    layer::<Harmful>(world, |at| put(at, SHOT));
    layer::<Drone>(world, |at| put(at, DRONE));
    layer::<Hostile>(world, |at| put(at, ENEMY));
    layer::<Shield>(world, |at| put(at, SHIELDED));
    layer::<Ship>(world, |at| put(at, SHIP));
}

fn layer<C: Component>(world: &mut World, put: impl FnMut(&GlobalTransform)) {
    let mut query = world.query_filtered::<&GlobalTransform, With<C>>();
    query.iter(world).for_each(put);
}
