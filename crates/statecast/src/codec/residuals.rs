//! One lane of a block, as residuals from what both ends expect, in a [`Code`] chosen from those residuals.
//!
//! The Rice code of order `k` writes the quotient `residual >> k`, then the low `k` bits. The quotient is a group in
//! unary and a place in that group; the groups hold 1, 1, 1, 1, 2, 4, 8 and 16 quotients. So it is as tight as plain
//! Rice on a bell curve, and a long tail costs only its logarithm. Beyond the last group comes an escape, which gives
//! the value against its anchor: a teleport costs about its own length, and so does the false speed that it leaves.

use std::hint::select_unpredictable;

use super::integer::{Width, bit_length, choice_code, log2_128ths, read_choice, read_sized, read_unary, sized_code};
use super::{Lane, MAX_ENTITIES};
use crate::base::wide;
use crate::bits::{BitReader, BitWriter, Malformed, low_bits};

/// What both ends know about a lane. The slices have one element per entity.
#[derive(Debug, Clone, Copy)]
pub(super) struct Guess<'a> {
    pub(super) width: Width,
    pub(super) expected: &'a [u32],
    /// Where each value was before extrapolation. A value is *at rest* if it is expected to stay there.
    pub(super) anchor: &'a [u32],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Code {
    Rice {
        order: u32,
        /// Each value at rest starts with a bit that says whether it has a residual at all. This keeps those that
        /// stand still, or stay on the ground, from paying for those that move.
        flagged: bool,
    },
    /// Every residual in this many bits. Zero bits suit a flat or constant lane; the lane's width bounds the worst.
    Fixed(u32),
}

/// The number of groups of quotients. As many zeros are the escape.
const GROUPS: u32 = 8;
/// The first quotient of each group, and the bits that give a place in it.
const GROUP: [(u32, u32); GROUPS as usize] = [(0, 0), (1, 0), (2, 0), (3, 0), (4, 1), (6, 2), (10, 3), (18, 4)];
const QUOTIENTS: usize = 34;

/// The code and length of each quotient.
const QUOTIENT: [(u16, u8); QUOTIENTS] = {
    let mut table = [(0, 0); QUOTIENTS];
    let (mut quotient, mut group) = (0, 0);
    while quotient < QUOTIENTS {
        let (first, bits) = GROUP[group];
        let place = quotient as u32 - first;
        table[quotient] = (((place << 1 | 1) << group) as u16, (group as u32 + 1 + bits) as u8);
        group += (place + 1 == 1 << bits) as usize;
        quotient += 1;
    }
    table
};

/// How many neighbouring orders are priced.
const ORDERS: u32 = 4;
/// For a quotient at one order, its lengths at that order and the next three, in 16 bits each. One sum over a lane
/// thus prices four codes. An escape counts as the shortest that it could be for its residual.
static LENGTHS: [u64; (QUOTIENTS << (ORDERS - 1)) + 1] = {
    let mut table = [0; _];
    let mut index = 0;
    while index < table.len() * ORDERS as usize {
        let (quotient, step) = (index / ORDERS as usize, index % ORDERS as usize);
        let coarser = quotient >> step;
        let length = if coarser < QUOTIENTS { QUOTIENT[coarser].1 as u32 } else { GROUPS + 5 + coarser.ilog2() };
        table[quotient] |= (length as u64) << (16 * step);
        index += 1;
    }
    table
};

/// Orders below this take three bits; the rest take five more.
const SMALL_ORDERS: u32 = 7;
const MAX_ORDER: u32 = 31;

impl Code {
    /// The bits that name this code, and their length. `previous` is that of the field's last lane that had residuals:
    /// if there is one, the first bit says "the same". Then come, in unary: Rice, no residuals, flagged Rice, fixed.
    #[inline(always)]
    fn header(self, previous: Option<Self>, width: Width) -> (u64, u32) {
        let ((kind, kind_length), (rest, rest_length)) = match self {
            Self::Rice { order, flagged } => (
                if flagged { (0b100, 3) } else { (0b1, 1) },
                match order.checked_sub(SMALL_ORDERS) {
                    None => (u64::from(order), 3),
                    Some(more) => (u64::from(SMALL_ORDERS | more << 3), 8),
                },
            ),
            Self::Fixed(0) => ((0b10, 2), (0, 0)),
            Self::Fixed(bits) => ((0b000, 3), choice_code(width.bits() - bits, width.bits())),
        };
        let same = u32::from(previous.is_some());
        let named = ((kind | rest << kind_length) << same, same + kind_length + rest_length);
        select_unpredictable(previous == Some(self), (1, 1), named)
    }

    #[inline(always)]
    fn header_length(self, previous: Option<Self>, width: Width) -> u32 {
        self.header(previous, width).1
    }

    fn read(r: &mut BitReader<'_>, previous: Option<Self>, width: Width) -> Result<Self, Malformed> {
        if let Some(previous) = previous
            && r.bit()?
        {
            return Ok(previous);
        }
        match read_unary(r, 4)? {
            1 => Ok(Self::Fixed(0)),
            3 => Ok(Self::Fixed(width.bits() - read_choice(r, width.bits())?)),
            kind => {
                let mut order = r.bits(3)? as u32;
                if order == SMALL_ORDERS {
                    order += r.bits(5)? as u32;
                }
                if order > MAX_ORDER {
                    return Err(Malformed("a lane's code has too high an order"));
                }
                Ok(Self::Rice { order, flagged: kind == 2 })
            }
        }
    }

    /// The code of a lane so short that naming another could not pay.
    #[inline]
    fn implied(width: Width, count: usize) -> Option<Self> {
        (width.bits() * count as u32 <= 8).then_some(Self::Fixed(width.bits()))
    }

    /// What the next lane's header refers to.
    #[inline]
    fn remember(self, previous: &mut Option<Self>) {
        if self != Self::Fixed(0) {
            *previous = Some(self);
        }
    }
}

/// A lane's residuals and the code chosen for them. It can be reused from lane to lane.
#[derive(Debug)]
pub(super) struct Plan {
    residuals: [u32; MAX_ENTITIES],
    /// The bit length of the largest residual.
    longest: u32,
    code: Code,
}

impl Plan {
    #[inline]
    pub(super) fn new() -> Self {
        Self { residuals: [0; MAX_ENTITIES], longest: 0, code: Code::Fixed(0) }
    }

    /// Chooses the code for `now`, and estimates the bits that [`Self::write`] will take.
    pub(super) fn choose(&mut self, now: &[u32], guess: Guess<'_>, previous: Option<Code>) -> u32 {
        choose(self, now, guess, previous)
    }

    #[inline(always)]
    fn weigh(&mut self, now: &[u32], guess: Guess<'_>, previous: Option<Code>) -> u32 {
        let (width, count) = (guess.width, now.len() as u32);
        let residuals = &mut self.residuals[..now.len()];
        let (mut union, mut logs, mut resting, mut stayed) = (0, 0, 0, 0);
        for (((out, &value), &expected), &anchor) in residuals.iter_mut().zip(now).zip(guess.expected).zip(guess.anchor)
        {
            let residual = width.residual(value, expected);
            *out = residual;
            union |= residual;
            logs += log2_128ths((residual as i32 as f32).abs() + 1.0);
            resting += u32::from(expected == anchor);
            stayed += u32::from((expected == anchor) & (residual == 0));
        }
        if let Some(code) = Code::implied(width, now.len()) {
            self.code = code;
            return count * width.bits();
        }

        let longest = bit_length(union);
        (self.longest, self.code) = (longest, Code::Fixed(longest));
        let fixed = self.code.header_length(previous, width) + count * longest;
        if longest == 0 {
            return fixed;
        }

        // The mean logarithm is close to the best order and, unlike the mean, is hardly moved by a teleport.
        let lowest = ((logs / (count - stayed)) >> 7).saturating_sub(2).min(MAX_ORDER + 1 - ORDERS);
        let lengths: u64 = residuals.iter().map(|&r| LENGTHS[((r >> lowest) as usize).min(LENGTHS.len() - 1)]).sum();
        // Each candidate is its cost above its number, so that the least is found without a branch.
        let mut best = u32::MAX;
        for step in 0..ORDERS {
            let order = lowest + step;
            let plain = u32::from((lengths >> (16 * step)) as u16) + count * order;
            let with_flags = plain + resting - stayed * (order + 1);
            for (flagged, body) in [(false, plain), (true, with_flags)] {
                let cost = body + Code::Rice { order, flagged }.header_length(previous, width);
                best = best.min(cost << 6 | order << 1 | u32::from(flagged));
            }
        }
        if best >> 6 < fixed {
            self.code = Code::Rice { order: best >> 1 & MAX_ORDER, flagged: best & 1 == 1 };
        }
        fixed.min(best >> 6)
    }

    /// Writes the lane. The arguments must be those last given to [`Self::choose`].
    pub(super) fn write(&self, w: &mut BitWriter, now: &[u32], guess: Guess<'_>, previous: &mut Option<Code>) {
        if let Some(code) = Code::implied(guess.width, now.len()) {
            return self.write_body(w, code, now, guess);
        }
        let (start, fixed) = (w.len(), Code::Fixed(self.longest));
        let limit = start + fixed.header_length(*previous, guess.width) as usize + now.len() * self.longest as usize;
        // Escapes are priced low, so a lane full of them can turn out longer than at a fixed width.
        for code in [self.code, fixed] {
            let (header, length) = code.header(*previous, guess.width);
            w.bits(header, length);
            self.write_body(w, code, now, guess);
            if w.len() <= limit {
                return code.remember(previous);
            }
            w.truncate(start);
        }
    }

    #[inline]
    fn write_body(&self, w: &mut BitWriter, code: Code, now: &[u32], guess: Guess<'_>) {
        if let Code::Rice { order, flagged } = code
            && cfg!(feature = "server")
            && now.len() >= 16
            && write_short(w, (&self.residuals, now.len() as u32), (order, flagged), guess)
        {
            return;
        }
        let (width, residuals) = (guess.width, self.residuals[..now.len()].iter().copied());
        match code {
            Code::Fixed(0) => {}
            Code::Fixed(bits) => w.codes(residuals.map(|residual| (residual.into(), bits))),
            Code::Rice { order, flagged } => {
                let rice = |(index, residual): (usize, u32)| match QUOTIENT.get((residual >> order) as usize) {
                    Some(&(code, length)) => {
                        (u64::from(code) | low_bits(residual.into(), order) << length, u32::from(length) + order)
                    }
                    None => escape(now[index], guess.anchor[index], width),
                };
                if flagged {
                    let resting = guess.expected.iter().zip(guess.anchor).map(|(expected, anchor)| expected == anchor);
                    w.codes(residuals.enumerate().zip(resting).map(|((index, residual), resting)| {
                        let ((code, length), flag) = (rice((index, residual)), u32::from(resting));
                        let moved = (code << flag | u64::from(flag), length + flag);
                        select_unpredictable(resting & (residual == 0), (0, 1), moved)
                    }));
                } else {
                    w.codes(residuals.enumerate().map(rice));
                }
            }
        }
    }
}

wide! {
    fn choose(plan: &mut Plan, now: &[u32], guess: Guess<'_>, previous: Option<Code>) -> u32 {
        plan.weigh(now, guess, previous)
    }
}

wide! {
    /// The same bits as the general loop gives, eight values at a time. Declines if any is an escape or over 15 bits.
    fn write_short(w: &mut BitWriter, lane: (&Lane, u32), (order, flagged): (u32, bool), guess: Guess<'_>) -> bool {
        let (mut codes, mut lengths, mut flags) = ([0; MAX_ENTITIES], [0; MAX_ENTITIES], [0; MAX_ENTITIES]);
        let ((residuals, count), order, mut longest) = (lane, order & 31, 0);
        if flagged {
            for ((flag, expected), anchor) in flags.iter_mut().zip(guess.expected).zip(guess.anchor) {
                *flag = u32::from(expected == anchor);
            }
        }
        for index in 0..MAX_ENTITIES {
            let (residual, flag) = (residuals[index], flags[index]);
            let quotient = (residual >> order).min(QUOTIENTS as u32);
            // `GROUP`, worked out, since a table cannot be read in parallel.
            let bits = [4, 6, 10, 18].iter().fold(0, |bits, first| bits + u32::from(quotient >= *first));
            let (group, place) = if bits == 0 { (quotient, 0) } else { (bits + 3, quotient - 2 - (1 << bits)) };
            let head = group + 1 + bits;
            let code = ((place << 1 | 1) << group | (residual & ((1 << order) - 1)) << head) << flag | flag;
            let length = if quotient < QUOTIENTS as u32 { head + order + flag } else { 32 };
            let (has_stayed, is_used) = (flag == 1 && residual == 0, (index as u32) < count);
            codes[index] = if is_used && !has_stayed { code } else { 0 };
            lengths[index] = if !is_used { 0 } else if has_stayed { 1 } else { length };
            longest |= lengths[index];
        }
        if longest < 16 {
            w.short_codes(&codes, &lengths);
        }
        longest < 16
    }
}

#[cold]
fn escape(value: u32, anchor: u32, width: Width) -> (u64, u32) {
    let (code, length) = sized_code(width.residual(value, anchor), width);
    (code << GROUPS, GROUPS + length)
}

/// Reads what [`Plan::write`] wrote, one value for each element of `out`.
pub(super) fn read_lane(
    r: &mut BitReader<'_>,
    guess: Guess<'_>,
    previous: &mut Option<Code>,
    out: &mut [u32],
) -> Result<(), Malformed> {
    let width = guess.width;
    let code = match Code::implied(width, out.len()) {
        Some(code) => code,
        None => Code::read(r, *previous, width).inspect(|code| code.remember(previous))?,
    };
    for ((value, &expected), &anchor) in out.iter_mut().zip(guess.expected).zip(guess.anchor) {
        *value = match code {
            Code::Fixed(bits) => width.restore(r.bits(bits)? as u32, expected),
            Code::Rice { flagged: true, .. } if expected == anchor && !r.bit()? => width.wrap(expected),
            Code::Rice { order, .. } => {
                let ahead = r.peek();
                let group = ahead.trailing_zeros();
                if let Some(&(first, bits)) = GROUP.get(group as usize) {
                    let length = group + 1 + bits;
                    r.skip(length + order)?;
                    let quotient = u64::from(first) + low_bits(ahead >> (group + 1), bits);
                    width.restore((quotient << order | low_bits(ahead >> length, order)) as u32, expected)
                } else {
                    r.skip(GROUPS)?;
                    width.restore(read_sized(r, width)?, anchor)
                }
            }
        };
    }
    Ok(())
}
