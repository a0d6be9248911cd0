//! A ball that a player rolls and bounces, predicted with rapier over a link of 150 ms.
//!
//! Each side has a physics world, which is not replicated, and copies the ball from it to a component. The client keeps
//! a [`History`] of its physics world, so contacts and all roll back with the ball. Now and then the server kicks the
//! ball, which the client cannot foresee.
//!
//! Run it with `cargo run -p statecast-example-rapier`.

use std::time::Duration;

use rapier2d::prelude::*;
use statecast::{Cause, Client, EntityId, Error, History, Replicate, Server, Step, Tick, World};
use statecast_sim::{Game, LinkSettings, Sim};

#[derive(Replicate, Default, Debug)]
struct Ball {
    #[net(precision = 0.0001, interpolate)]
    position: [f32; 2],
    #[net(angle, bits = 16, interpolate)]
    angle: f32,
    #[net(precision = 0.0001)]
    velocity: [f32; 2],
    #[net(precision = 0.0001)]
    spin: f32,
}

#[derive(Replicate, Default)]
struct Push {
    #[net(range = -1.0..=1.0, precision = 0.05)]
    sideways: f32,
    jump: bool,
}

/// All of rapier's state. Its pipeline holds only working space.
#[derive(Clone, Default)]
struct Physics {
    islands: IslandManager,
    broad_phase: BroadPhaseBvh,
    narrow_phase: NarrowPhase,
    bodies: RigidBodySet,
    colliders: ColliderSet,
    ball: RigidBodyHandle,
}

impl Physics {
    /// A floor between two walls, and the ball above it.
    fn new() -> Physics {
        let mut physics = Physics::default();
        for (x, y, width, height) in [(0.0, -1.0, 12.0, 1.0), (-11.0, 20.0, 1.0, 20.0), (11.0, 20.0, 1.0, 20.0)] {
            physics.colliders.insert(ColliderBuilder::cuboid(width, height).translation(Vector::new(x, y)));
        }
        let ball = RigidBodyBuilder::dynamic().translation(Vector::new(0.0, 2.0)).angular_damping(2.0).can_sleep(false);
        physics.ball = physics.bodies.insert(ball);
        let shape = ColliderBuilder::ball(0.5).restitution(0.4);
        physics.colliders.insert_with_parent(shape, physics.ball, &mut physics.bodies);
        physics
    }

    /// The step function, which both sides run.
    fn step(&mut self, world: &mut World, step: &Step, push: &Push) -> Result<(), Error> {
        let Some(pawn) = step.pawn else { return Ok(()) };
        let ball = &mut self.bodies[self.ball];
        let lift = if push.jump && ball.translation().y < 0.6 { 4.0 } else { 0.0 };
        ball.apply_impulse(Vector::new(6.0 * push.sideways * step.seconds, lift), true);
        PhysicsPipeline::new().step(
            Vector::new(0.0, -9.81),
            &IntegrationParameters { dt: step.seconds, ..IntegrationParameters::default() },
            &mut self.islands,
            &mut self.broad_phase,
            &mut self.narrow_phase,
            &mut self.bodies,
            &mut self.colliders,
            &mut ImpulseJointSet::new(),
            &mut MultibodyJointSet::new(),
            &mut SoftBodySet::new(),
            &mut CCDSolver::new(),
            &(),
            &(),
        );
        world.set(pawn, self.ball())
    }

    fn ball(&self) -> Ball {
        let ball = &self.bodies[self.ball];
        let (position, velocity) = (ball.translation().into(), ball.linvel().into());
        Ball { position, angle: ball.rotation().angle(), velocity, spin: ball.angvel() }
    }

    fn set_ball(&mut self, to: &Ball) {
        let ball = &mut self.bodies[self.ball];
        ball.set_position(Pose::new(to.position.into(), to.angle), true);
        ball.set_linvel(to.velocity.into(), true);
        ball.set_angvel(to.spin, true);
    }
}

struct Rolling {
    on_server: Physics,
    on_client: Physics,
    history: History<Physics>,
    is_playing: bool,
    kicks: u32,
    corrections: u32,
}

impl Game for Rolling {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        if self.is_playing && server.current_tick().get().is_multiple_of(300) {
            self.on_server.bodies[self.on_server.ball].apply_impulse(Vector::new(2.0, 3.0), true);
            self.kicks += 1;
        }
        for (step, push) in server.inputs::<Push>()? {
            self.on_server.step(server.world_mut(), &step, &push)?;
        }
        Ok(())
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        if !step.is_replay {
            let tick = if self.is_playing { step.tick.get() } else { 0 };
            client.set_input(&Push { sideways: (tick as f32 / 25.0).sin(), jump: tick % 70 == 69 })?;
        }
        let push = client.input::<Push>()?;
        self.on_client.step(client.world_mut(), step, &push)?;
        self.history.save(client, self.on_client.clone());
        Ok(())
    }

    fn roll_back(&mut self, client: &mut Client, to: Tick, cause: Cause) -> Result<(), Error> {
        if let Some(physics) = self.history.restore(to) {
            self.on_client.clone_from(physics);
        }
        // Unless the server has had its say, the saved ball is better than the rounded one.
        if let Some(pawn) = client.pawn().filter(|_| cause != Cause::Asked) {
            self.on_client.set_ball(&client.world().get(pawn)?);
            self.history.save(client, self.on_client.clone());
        }
        self.corrections += u32::from(matches!(cause, Cause::Mismatch { .. }));
        Ok(())
    }
}

fn start() -> Result<(Sim, Rolling, EntityId), Error> {
    let (on_server, on_client, history) = (Physics::new(), Physics::new(), History::default());
    let mut sim = Sim::new(1);
    sim.server_mut().add_input::<Push>()?;
    let pawn = sim.world_mut().spawn(on_server.ball())?;
    let ms = Duration::from_millis;
    let player = sim.join(LinkSettings::default().delay(ms(75)).jitter(ms(20)).loss(0.05));
    sim.server_mut().possess(player, pawn)?;

    // A correction carries rounded values, so from then on the two physics worlds are close and not the same.
    let client = sim.client_mut(player);
    client.set_tolerance(Ball::POSITION, 0.01)?;
    client.set_tolerance(Ball::VELOCITY, 0.05)?;
    client.set_tolerance(Ball::ANGLE, 0.05)?;
    client.set_tolerance(Ball::SPIN, 0.1)?;
    Ok((sim, Rolling { on_server, on_client, history, is_playing: true, kicks: 0, corrections: 0 }, pawn))
}

fn main() -> Result<(), Error> {
    let (mut sim, mut game, _) = start()?;
    sim.play(&mut game, 3000);
    println!("3000 ticks, {} kicks by the server, {} corrections", game.kicks, game.corrections);
    println!("the server's ball: {:?}", game.on_server.ball().position);
    println!("the client's, a few ticks ahead: {:?}", game.on_client.ball().position);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kick_is_corrected_and_little_else_needs_to_be() -> Result<(), Error> {
        let (mut sim, mut game, pawn) = start()?;
        sim.check_replays();
        sim.play(&mut game, 3000);
        assert_eq!(game.kicks, 10);
        assert!((10..=40).contains(&game.corrections), "{} corrections", game.corrections);
        assert!(game.history.len() < 16, "{} states are kept", game.history.len());

        game.is_playing = false;
        sim.play(&mut game, 600);
        let (truth, own) = (sim.world().get::<Ball>(pawn)?.position, game.on_client.ball().position);
        assert!((truth[0] - own[0]).abs() < 0.011 && (truth[1] - own[1]).abs() < 0.011, "{truth:?} and {own:?}");
        Ok(())
    }
}
