/// Takes something back when it is dropped, so that work which is cut short leaves nothing behind.
pub struct Undo(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Undo {
    pub(crate) fn new(undo: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(undo)))
    }

    /// Lets it stand.
    pub(crate) fn dismiss(mut self) {
        self.0 = None;
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        if let Some(undo) = self.0.take() {
            undo();
        }
    }
}
