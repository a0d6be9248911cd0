//! The changes of so few entities that a header for each lane could not pay.
//!
//! The field names only its [`Form`]. Each residual is then in an Exp-Golomb code whose order follows from that
//! value's own speed: errors grow with the distance travelled but more slowly, so it is that of its square root.

use super::Lane;
use super::integer::{Width, log2_128ths, read_unary, write_unary};
use super::past::{Past, round};
use crate::bits::{BitReader, BitWriter, Malformed};

/// The most entities that are written this way.
pub(super) const FEW: usize = 4;

/// A field of at most this many bits in all is always absolute, and names no form.
const TINY: u32 = 4;

/// In the order of their unary code. The first is left out of it when nothing is moving.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Extrapolated,
    Difference,
    Absolute,
}

const FORMS: [Form; 3] = [Form::Extrapolated, Form::Difference, Form::Absolute];

/// How far a value would go at its last speed.
#[inline]
fn travel(newer: u32, older: u32, width: Width, reach: i32) -> i32 {
    round(width.difference(newer, older).wrapping_mul(reach))
}

/// What a value is sent against, and the order of its residual.
#[inline]
fn expect(newer: u32, travel: i32, form: Form) -> (u32, u32) {
    let distance = travel & -i32::from(form == Form::Extrapolated);
    (newer.wrapping_add_signed(distance), (travel.unsigned_abs() << 1 | 1).ilog2() / 2)
}

pub(super) fn write_few(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) {
    // A constant count unrolls the inner loops, which are too short to gain from anything else.
    match count {
        1 => write::<1>(w, widths, now, past),
        2 => write::<2>(w, widths, now, past),
        3 => write::<3>(w, widths, now, past),
        _ => write::<FEW>(w, widths, now, past),
    }
}

fn write<const COUNT: usize>(w: &mut BitWriter, widths: &[u8], now: &[Lane], past: &Past<'_>) {
    let reach = past.reach();
    // `gain` is positive if extrapolating shortens the residuals.
    let (mut absolute_bits, mut moving, mut gain) = (0, false, 0);
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, COUNT));
        absolute_bits += width.bits() * COUNT as u32;
        for index in 0..COUNT {
            let went = width.difference(now[lane][index], newer[index]) as f32;
            let travel = travel(newer[index], older[index], width, reach);
            gain += log2_128ths(went.abs() + 1.0) as i32 - log2_128ths((went - travel as f32).abs() + 1.0) as i32;
            moving |= travel != 0;
        }
    }
    if absolute_bits > TINY {
        let (start, unused) = (w.len(), u32::from(!moving));
        let write_form = |w: &mut BitWriter, form| write_unary(w, form as u32 - unused, FORMS.len() as u32 - unused);
        let form = if moving & (gain >= 0) { Form::Extrapolated } else { Form::Difference };
        write_form(w, form);
        for (lane, &width) in widths.iter().enumerate() {
            let (width, (newer, older)) = (Width::new(width), past.samples(lane, COUNT));
            for index in 0..COUNT {
                let (expected, order) = expect(newer[index], travel(newer[index], older[index], width, reach), form);
                w.golomb(width.residual(now[lane][index], expected).into(), order);
            }
        }
        if w.len() - start <= (2 - unused + absolute_bits) as usize {
            return;
        }
        w.truncate(start);
        write_form(w, Form::Absolute);
    }
    for (lane, &width) in now.iter().zip(widths) {
        lane[..COUNT].iter().for_each(|&value| w.bits(value.into(), width.into()));
    }
}

pub(super) fn read_few(
    r: &mut BitReader<'_>,
    widths: &[u8],
    count: usize,
    past: &Past<'_>,
    out: &mut [Lane],
) -> Result<(), Malformed> {
    let reach = past.reach();
    let (mut absolute_bits, mut moving) = (0, false);
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, count));
        absolute_bits += width.bits() * count as u32;
        moving = moving || newer.iter().zip(older).any(|(&newer, &older)| travel(newer, older, width, reach) != 0);
    }
    let forms = if absolute_bits <= TINY { &[Form::Absolute] } else { &FORMS[usize::from(!moving)..] };
    let form = forms[read_unary(r, forms.len() as u32)? as usize];
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, count));
        for ((value, &newer), &older) in out[lane].iter_mut().zip(newer).zip(older) {
            *value = if form == Form::Absolute {
                r.bits(width.bits())? as u32
            } else {
                let (expected, order) = expect(newer, travel(newer, older, width, reach), form);
                width.restore(r.golomb(order)? as u32, expected)
            };
        }
    }
    Ok(())
}
