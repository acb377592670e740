use lifecycle::__private::*;

struct Liar;

impl Field for Liar {
    fn register(_: &mut ComponentsRegistrator, _: &mut Vec<ComponentId>) {}
    fn look_up(_: &Components, _: &mut Vec<Option<ComponentId>>) {}
    unsafe fn take(_: MovingPtr<'_, Self>, _: &mut impl FnMut(StorageType, OwningPtr<'_>)) {}
    fn offer_some(_: *mut Option<Self>) {}
    unsafe fn finish(_: MovingPtr<'_, MaybeUninit<Self>>, _: &mut EntityWorldMut) {}
    fn insert_some(_: MovingPtr<'_, Option<Self>>, _: &mut EntityWorldMut) {}
}

fn main() {}
