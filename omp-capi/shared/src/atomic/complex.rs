//! C's complex numbers, with as much arithmetic as atomics need.
#![forbid(unsafe_code)]

use std::ops::{Add, Div, Mul, Sub};

/// Stored and passed like C's `_Complex` types, on both supported processors.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Complex<T> {
    re: T,
    im: T,
}

impl Complex<f64> {
    pub fn to_single(self) -> Complex<f32> {
        Complex { re: self.re as f32, im: self.im as f32 }
    }
}

impl From<Complex<f32>> for Complex<f64> {
    fn from(single: Complex<f32>) -> Self {
        Self { re: single.re.into(), im: single.im.into() }
    }
}

impl Add for Complex<f64> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex<f64> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex<f64> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
    }
}

impl Div for Complex<f64> {
    type Output = Self;

    /// Smith's method: it never squares the divisor, which could overflow.
    fn div(self, Self { re, im }: Self) -> Self {
        if re.abs() >= im.abs() {
            let ratio = if im == 0.0 { 0.0 } else { im / re };
            let scale = re + im * ratio;
            Self { re: (self.re + self.im * ratio) / scale, im: (self.im - self.re * ratio) / scale }
        } else {
            let ratio = re / im;
            let scale = re * ratio + im;
            Self { re: (self.re * ratio + self.im) / scale, im: (self.im * ratio - self.re) / scale }
        }
    }
}
