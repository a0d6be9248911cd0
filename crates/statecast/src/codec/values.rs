//! One field of a block when the client holds no sample of it: spawns, joins, ids and prefab numbers.
//!
//! A lane that is all at its default is one bit. Otherwise a lone value is sent against the default, and several are
//! sent as residuals in the cheapest of three [`Layout`]s.

use super::integer::{Width, read_sized, read_unary, sized_code, write_unary};
use super::residuals::{Guess, Plan, read_lane};
use super::{Lane, MAX_ENTITIES, MAX_LANES};
use crate::bits::{BitReader, BitWriter, Malformed};

/// What the values of a lane are sent against, in the order of its unary code.
#[derive(Debug, Clone, Copy)]
enum Layout {
    /// The first value and a step, then how each further step differs: ids, equal values, things placed in rows.
    Steps,
    /// The middle of their range, which is sent: things scattered over an area.
    Centre,
    /// The default: most have it, or are near it.
    Default,
}

const LAYOUTS: [Layout; 3] = [Layout::Steps, Layout::Centre, Layout::Default];

/// Up to this width a lone value is shorter as it is than with its length in front.
const NARROW: u32 = 12;

/// Writes a field of `count` entities. `widths` has the bits of each lane and `base` its default; every value must
/// fit its lane.
pub(crate) fn write_values(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], base: &[u32]) {
    debug_assert!((1..=MAX_LANES).contains(&widths.len()) && (1..=MAX_ENTITIES).contains(&count));
    for (lane, &width) in widths.iter().enumerate() {
        let (width, values, base) = (Width::new(width), &now[lane][..count], base[lane]);
        let differs = values.iter().fold(0, |differs, value| differs | (value ^ base)) != 0;
        w.bit(differs);
        match values {
            _ if !differs => {}
            _ if is_plain(width, count) => values.iter().for_each(|&value| w.bits(value.into(), width.bits())),
            &[value] => w.codes([lone_code(value, base, width)].into_iter()),
            _ => write_several(w, values, base, width),
        }
    }
}

/// Fills the first `count` values of a lane of `out` for each of `widths`. They always fit their widths.
pub(crate) fn read_values(
    r: &mut BitReader<'_>,
    widths: &[u8],
    count: usize,
    base: &[u32],
    out: &mut [Lane],
) -> Result<(), Malformed> {
    for (lane, &width) in widths.iter().enumerate() {
        let (width, values, base) = (Width::new(width), &mut out[lane][..count], base[lane]);
        if !r.bit()? {
            values.fill(width.wrap(base));
        } else if is_plain(width, count) {
            for value in values {
                *value = r.bits(width.bits())? as u32;
            }
        } else if let [value] = values {
            *value = read_lone(r, base, width)?;
        } else {
            read_several(r, base, width, values)?;
        }
    }
    Ok(())
}

/// Whether the lane is so short that no layout could repay its header.
fn is_plain(width: Width, count: usize) -> bool {
    width.bits() * count as u32 <= 2 * NARROW && width.bits() <= NARROW
}

fn lone_code(value: u32, base: u32, width: Width) -> (u64, u32) {
    if width.bits() <= NARROW { (value.into(), width.bits()) } else { sized_code(width.residual(value, base), width) }
}

fn read_lone(r: &mut BitReader<'_>, base: u32, width: Width) -> Result<u32, Malformed> {
    if width.bits() <= NARROW {
        Ok(r.bits(width.bits())? as u32)
    } else {
        Ok(width.restore(read_sized(r, width)?, base))
    }
}

/// A guess that expects the same of every value.
fn flat(width: Width, expected: &[u32]) -> Guess<'_> {
    Guess { width, expected, anchor: expected }
}

fn write_several(w: &mut BitWriter, values: &[u32], base: u32, width: Width) {
    let mut steps = [0; MAX_ENTITIES];
    let steps = &mut steps[..values.len() - 1];
    for ((step, &from), &to) in steps.iter_mut().zip(values).zip(&values[1..]) {
        *step = width.wrap(to.wrapping_sub(from));
    }
    // A step that comes twice running is worth naming. Otherwise ids and the like are best served by a step of one.
    let step = steps.windows(2).find(|pair| pair[0] == pair[1]).map_or(u32::from(steps[0] != 0), |pair| pair[0]);

    let offsets = values.iter().map(|&value| width.difference(value, values[0]));
    let (low, high) = offsets.fold((0, 0), |(low, high), offset| (offset.min(low), offset.max(high)));
    let centre = width.wrap(values[0].wrapping_add_signed((low + high).wrapping_add(1) >> 1));

    let mut options = LAYOUTS.map(|layout| {
        let (coded, expected, preamble) = match layout {
            Layout::Steps => (&*steps, step, [lone_code(values[0], base, width), step_code(step, width)]),
            Layout::Centre => (values, centre, [lone_code(centre, base, width), (0, 0)]),
            Layout::Default => (values, base, [(0, 0); 2]),
        };
        (coded, [expected; MAX_ENTITIES], preamble, Plan::new())
    });
    let costs = options.each_mut().map(|(coded, expected, preamble, plan)| {
        preamble[0].1 + preamble[1].1 + plan.choose(coded, flat(width, expected), None)
    });
    let best = (0..LAYOUTS.len()).min_by_key(|&layout| costs[layout]).unwrap_or(0);
    let (coded, expected, preamble, plan) = &options[best];
    write_unary(w, best as u32, LAYOUTS.len() as u32);
    w.codes(preamble.iter().copied());
    plan.write(w, coded, flat(width, expected), &mut None);
}

/// In unary: one, zero, or any other step, which follows.
fn step_code(step: u32, width: Width) -> (u64, u32) {
    match step {
        1 => (0b1, 1),
        0 => (0b10, 2),
        _ => {
            let (code, length) = lone_code(step, 0, width);
            (code << 2, length + 2)
        }
    }
}

fn read_several(r: &mut BitReader<'_>, base: u32, width: Width, out: &mut [u32]) -> Result<(), Malformed> {
    let expected = match LAYOUTS[read_unary(r, LAYOUTS.len() as u32)? as usize] {
        Layout::Steps => return read_steps(r, base, width, out),
        Layout::Centre => read_lone(r, base, width)?,
        Layout::Default => base,
    };
    read_lane(r, flat(width, &[expected; MAX_ENTITIES]), &mut None, out)
}

fn read_steps(r: &mut BitReader<'_>, base: u32, width: Width, out: &mut [u32]) -> Result<(), Malformed> {
    out[0] = read_lone(r, base, width)?;
    let step = match read_unary(r, 3)? {
        0 => 1,
        1 => 0,
        _ => read_lone(r, 0, width)?,
    };
    read_lane(r, flat(width, &[step; MAX_ENTITIES]), &mut None, &mut out[1..])?;
    for index in 1..out.len() {
        out[index] = width.wrap(out[index - 1].wrapping_add(out[index]));
    }
    Ok(())
}
