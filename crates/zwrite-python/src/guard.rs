//! Ctrl-C and running out of memory, as Python's exceptions. Both stop Rust's work by unwinding.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use pyo3::prelude::*;
use zwrite_core::{interrupt, out_of_memory};

use crate::errors::memory_error;

#[global_allocator]
static ALLOCATOR: out_of_memory::Allocator = out_of_memory::Allocator { on_failure: out_of_memory::note_failure };

/// Makes a failed allocation unwind instead of aborting the interpreter.
pub(crate) fn install() {
    out_of_memory::fill_reserve();
    #[cfg(feature = "alloc-error-hook")]
    std::alloc::set_alloc_error_hook(out_of_memory::unwind);
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !out_of_memory::has_just_failed() {
            report(panic);
        }
    }));
}

/// Runs Python's signal handlers, and unwinds with what they raise.
fn check_signals() {
    if let Some(Err(exception)) = Python::try_attach(|py| py.check_signals()) {
        resume_unwind(Box::new(exception));
    }
}

/// Runs the body of a call whose time or memory grows with its input. Every such call needs this.
///
/// Signal handlers run meanwhile and let other threads in, so no scene may be borrowed across long work.
pub(crate) fn guarded<R>(call: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
    let watched = || out_of_memory::catch(|| interrupt::polling(check_signals, call)).map_err(memory_error)?;
    catch_unwind(AssertUnwindSafe(watched))
        .unwrap_or_else(|cause| Err(*cause.downcast().unwrap_or_else(|other| resume_unwind(other))))
}
