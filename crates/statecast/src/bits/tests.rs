use super::{BitReader, BitWriter};

/// Every power of two with its neighbours, and the extremes.
fn edges() -> impl Iterator<Item = u64> {
    (0..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + 1]).chain([u64::MAX - 1, u64::MAX])
}

/// An irregular pattern, written one bit at a time.
fn pattern(range: std::ops::Range<usize>, w: &mut BitWriter) {
    range.for_each(|index| w.bit((index * index / 7 + index / 3) % 2 == 0));
}

fn patterned(len: usize) -> BitWriter {
    let mut w = BitWriter::new();
    pattern(0..len, &mut w);
    w
}

#[track_caller]
fn assert_same(a: &BitWriter, b: &BitWriter) {
    assert_eq!((a.len(), a.to_bytes()), (b.len(), b.to_bytes()));
}

#[test]
fn bits_fill_bytes_from_the_low_end_and_are_padded_with_zeros() {
    let mut w = BitWriter::new();
    w.bit(true);
    w.bits(0xf0, 5);
    w.uint(4);
    let mut out = vec![7];
    w.write_to(&mut out);
    assert_eq!((w.len(), out), (11, vec![7, 0b0010_0001, 0b011]));
    w.clear();
    assert!(w.len() == 0 && w.to_bytes().is_empty());
}

#[test]
fn every_integer_code_round_trips_at_every_size() {
    for order in 0..64 {
        let mut w = BitWriter::new();
        for value in edges() {
            w.golomb(value, order);
            w.bits(value, order + 1);
            w.uint(value);
            w.int(value as i64);
        }
        let bytes = w.to_bytes();
        let mut r = BitReader::new(&bytes);
        for value in edges() {
            assert_eq!(r.golomb(order), Ok(value));
            assert_eq!(r.bits(order + 1), Ok(value & u64::MAX >> (63 - order)));
            assert_eq!(r.uint(), Ok(value));
            assert_eq!(r.int(), Ok(value as i64));
        }
        assert_eq!((r.position(), r.remaining()), (w.len(), bytes.len() * 8 - w.len()));
    }
}

#[test]
fn bytes_round_trip_at_every_offset() {
    let data: Vec<u8> = (0..20).map(|index| 255 - index * 11).collect();
    for (offset, len) in (0..=64).flat_map(|offset| (0..=data.len()).map(move |len| (offset, len))) {
        let mut w = patterned(offset);
        w.bytes(&data[..len]);
        let bytes = w.to_bytes();
        let mut r = BitReader::new(&bytes);
        r.bits(offset as u32).unwrap();
        assert_eq!(r.bytes(len).unwrap(), data[..len]);
        assert!(r.bytes(1).is_err() && r.bytes(usize::MAX).is_err());
    }
}

#[test]
fn appending_equals_writing_bit_by_bit() {
    let sizes = [0, 1, 31, 63, 64, 65, 127, 128, 200, 256];
    for (offset, len) in sizes.into_iter().flat_map(|offset| sizes.map(|len| (offset, len))) {
        let source = patterned(len);
        let (mut fast, mut slow) = (patterned(offset), patterned(offset));
        fast.append_range(&source, 0..source.len());
        pattern(0..len, &mut slow);
        for (start, end) in sizes.into_iter().flat_map(|start| sizes.map(|end| (start, end))) {
            if start <= end && end <= len {
                fast.append_range(&source, start..end);
                pattern(start..end, &mut slow);
            }
        }
        assert_same(&fast, &slow);
    }
}

#[test]
fn truncating_leaves_no_trace_of_the_dropped_bits() {
    for keep in 0..210 {
        let (mut cut, mut short) = (patterned(200), patterned(keep.min(200)));
        cut.truncate(keep);
        cut.bits(0, 9);
        short.bits(0, 9);
        assert_same(&cut, &short);
    }
}

#[test]
fn reading_past_the_end_is_an_error() {
    assert!(BitReader::new(&[]).bit().is_err());
    assert!(BitReader::new(&[255; 7]).bits(57).is_err());
    assert!(BitReader::new(&[255; 7]).bits(64).is_err());
    assert!(BitReader::new(&[0; 3]).uint().is_err());
    assert!(BitReader::new(&[0x80]).uint().is_err());
}

#[test]
fn an_integer_beyond_64_bits_is_an_error() {
    let mut w = BitWriter::new();
    w.uint(u64::MAX);
    w.bits(0, 8);
    assert!(BitReader::new(&w.to_bytes()).golomb(1).is_err());
    assert!(BitReader::new(&[[0; 8], [255; 8], [255; 8]].concat()).uint().is_err());
    assert!(BitReader::new(&[0; 40]).uint().is_err());
    assert!(BitReader::new(&[255; 40]).bits(65).is_err());
    assert!(BitReader::new(&[255; 40]).golomb(65).is_err());
}
