//! Prints `samples/skirmish.csv`: ten seconds at 20 Hz of made-up motion, from formulas alone.
//!
//! Six players run curved laps over rolling ground, and one of them is away for two seconds. A rocket is fired every
//! second, a door opens and shuts, and a crate never moves.

const RATE: u32 = 20;

fn main() {
    println!("tick,entity,x,y,z,yaw");
    for tick in 0..10 * RATE {
        let seconds = f64::from(tick) / f64::from(RATE);
        let row = |id: &str, [x, y, z, yaw]: [f64; 4]| println!("{tick},{id},{x:.3},{y:.3},{z:.3},{yaw:.4}");
        for number in 0..6 {
            if number != 5 || !(4.0..6.0).contains(&seconds) {
                row(&format!("player{number}"), player(number, seconds));
            }
        }
        let shot = tick / RATE;
        let flown = 25.0 * seconds.fract();
        if flown < 18.0 {
            let [x, y, z, yaw] = player(shot % 5, f64::from(shot));
            row(&format!("rocket{shot}"), [x + flown * yaw.cos(), y + flown * yaw.sin(), z + 1.2, yaw]);
        }
        row("door", [0.0, 15.0, (3.0 - (seconds - 5.0).abs()).clamp(0.0, 2.0), 0.0]);
        row("crate", [-4.0, 2.5, 0.0, 0.7]);
    }
}

/// A player's x, y, z and yaw.
fn player(number: u32, seconds: f64) -> [f64; 4] {
    let n = f64::from(number);
    let place = |t: f64| {
        let angle = n + t * (0.45 - 0.03 * n);
        let radius = 6.0 + 2.0 * n + 1.5 * (1.3 * t + 2.0 * n).sin();
        (radius * angle.cos(), radius * angle.sin())
    };
    let ((x, y), (next_x, next_y)) = (place(seconds), place(seconds + 0.01));
    [x, y, 0.5 * (0.3 * x).sin() * (0.2 * y).cos(), (next_y - y).atan2(next_x - x)]
}
