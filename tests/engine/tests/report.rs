//! The report's rows for prefabs. The counters would slow the benchmark, so they are a feature here.

use bevy::prelude::*;
use lifecycle::{StreamBudget, flush_report, prelude::*};
use lifecycle_engine::{Mode, app};

#[test]
fn prefabs_have_a_row_and_their_roots_are_batched() {
    #[deferred]
    fn build(mut commands: Commands, mut assets: ResMut<Assets<WorldAsset>>) {
        let mut house = World::new();
        house.spawn((Name::new("walls"), children![Name::new("roof")]));
        let house = assets.add(WorldAsset::new(house));
        for _ in 0..200 {
            commands.spawn(Prefab(house.clone()));
        }
    }

    let mut app = app(Mode::Trust);
    app.insert_resource(StreamBudget::Items(200))
        .add_systems(Update, build.run_if(run_once))
        .update();
    let sites = flush_report(app.world()).sites.into_iter();
    let mut rows: Vec<_> = sites.map(|it| (it.work, it.changes, it.fast)).collect();
    rows.sort_unstable();
    assert_eq!(rows, [("spawn", 200, 200), ("spawn a prefab", 400, 400)]);
}
