//! The colours of the games.

use macroquad::color::Color;

pub const NIGHT: Color = Color::from_hex(0x060714);
pub const GRID: Color = Color::new(0.3, 0.4, 1.0, 0.07);
pub const CYAN: Color = Color::from_hex(0x22d8ff);
pub const ICE: Color = Color::from_hex(0xa0a8ff);
pub const MINT: Color = Color::from_hex(0x30f59a);
pub const ROSE: Color = Color::from_hex(0xff2d87);
pub const AMBER: Color = Color::from_hex(0xffa424);
pub const IRIS: Color = Color::from_hex(0xa34dff);
pub const TEXT: Color = Color::from_hex(0xdfe6ff);
pub const MUTED: Color = Color::from_hex(0x8892c0);
