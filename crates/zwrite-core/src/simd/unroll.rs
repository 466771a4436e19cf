//! Macros that build small arrays without a closure, which `array::from_fn` might fail to inline into a kernel.

/// Builds an array by evaluating `body` with `i` bound to each of some numbers: `unrolled!(0 1, i => body)`.
#[macro_export]
macro_rules! unrolled {
    ($($number:literal)*, $i:ident => $body:expr) => {
        [$({
            let $i: usize = $number;
            $body
        }),*]
    };
}

/// Builds the array `[body(0), body(1), body(2)]`.
#[macro_export]
macro_rules! three {
    ($i:ident => $body:expr) => { $crate::unrolled!(0 1 2, $i => $body) };
}

/// Builds the array `[body(0), body(1), body(2), body(3)]`.
#[macro_export]
macro_rules! four {
    ($i:ident => $body:expr) => { $crate::unrolled!(0 1 2 3, $i => $body) };
}
