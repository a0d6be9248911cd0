//! The client's front for inputs and prediction.

use super::stepper::Context;
use super::{Next, Scope};
use crate::base::limits::MAX_AIMS;
use crate::base::{EntityId, Error, ErrorKind, Figure, Moment, Tick, Time, Within};
use crate::client::Client;
use crate::schema::{ComponentId, FieldId, Stored, Value};
use crate::wire::Input;
use crate::world::{Component, FieldKey, Step, World};

/// Stepping.
impl Client {
    /// What the game must do next to bring its prediction up to `now`, or `None` once it is there.
    ///
    /// Drain it once a frame, with one `now`, after the events and before [`tick`](Self::tick). It gives nothing until
    /// the client is connected. Asking again ends the step that it last gave.
    ///
    /// ```
    /// # use statecast::{Client, Error, Next, Replicate, Step, Time, World};
    /// # #[derive(Replicate, Default)]
    /// # struct Move(bool);
    /// # fn walk(_: &mut World, _: &Step, _: &Move) {}
    /// # fn frame(client: &mut Client, now: Time) -> Result<(), Error> {
    /// while let Some(next) = client.next_step(now) {
    ///     if let Next::Step(step) = next {
    ///         if !step.is_replay {
    ///             client.set_input(&Move(true))?;
    ///         }
    ///         let input = client.input::<Move>()?;
    ///         walk(client.world_mut(), &step, &input);
    ///     }
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub fn next_step(&mut self, now: Time) -> Option<Next> {
        self.observe(now);
        let (screen, connection) = (self.screen_moment()?, &mut self.connection);
        let (welcome, newest) = (*connection.welcome()?, connection.replica.arrivals.newest()?);
        let handshake = connection.cadence.handshake(now);
        connection.stepper.next(&mut Context {
            state: &mut self.world.state,
            replica: &connection.replica,
            messages: &mut connection.messages,
            clock: &self.clock,
            welcome,
            newest,
            screen,
            fade: self.settings.correction_time,
            handshake,
            now,
        })
    }

    /// Runs all the steps that are due, for a game whose predicted state is all in the world. `sample` is asked for
    /// the input of each new tick, and `step` is the function that the server runs too.
    ///
    /// It stops at the first error, and the next call goes on from the step after.
    pub fn run_steps<T: Component>(
        &mut self,
        now: Time,
        mut sample: impl FnMut() -> T,
        mut step: impl FnMut(&mut World, &Step, &T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while let Some(next) = self.next_step(now) {
            let Next::Step(next) = next else { continue };
            if !next.is_replay {
                self.set_input(&sample())?;
            }
            let input = self.input::<T>()?;
            step(&mut self.world, &next, &input)?;
        }
        Ok(())
    }

    /// The tick of the step under way, or else of the last.
    pub fn predicted_tick(&self) -> Option<Tick> {
        self.connection.stepper.frame.map(|_| self.connection.stepper.head)
    }

    /// The moment at which [`shown`](Self::shown) shows predicted entities: between the last two steps.
    pub fn predicted_moment(&self) -> Option<Moment> {
        let stepper = &self.connection.stepper;
        let (moment, last) = (stepper.frame?.moment, Moment::new(stepper.head, self.tick_rate()?));
        Some(last.plus_ticks(moment.ticks_since(last).within(0.0, 1.0) - 1.0))
    }

    /// The earliest tick that a rollback may yet go back to.
    pub fn oldest_rollback(&self) -> Option<Tick> {
        self.connection.stepper.frame.map(|_| self.connection.stepper.tracks.floor)
    }

    /// Makes [`next_step`](Self::next_step) roll back to a tick, or as near as it can, and replay from there. It is for
    /// when the game's own state was wrong, and for testing that a replay gives the same result.
    pub fn roll_back(&mut self, to: Tick) {
        let asked = &mut self.connection.stepper.asked;
        *asked = Some(asked.map_or(to, |asked| asked.min(to)));
    }
}

/// Inputs.
impl Client {
    /// Sets the input of the new step that is under way, and of later ones until it is set again. A replay keeps its own.
    ///
    /// Its type must be one that the server has [added](crate::Server::add_input).
    pub fn set_input<T: Component>(&mut self, input: &T) -> Result<(), Error> {
        self.check_connected()?;
        let (component, fields) = self.world.stage_fields(input)?;
        self.hold_input(component, fields)
    }

    /// [`set_input`](Self::set_input) with a [record](Value::record). A field that it lacks has its default.
    pub fn set_input_value(&mut self, component: ComponentId, input: &Value) -> Result<(), Error> {
        self.check_connected()?;
        self.world.schema().check_input(component)?;
        self.hold_input(component, self.world.schema().store_record(component, input)?)
    }

    fn hold_input(&mut self, component: ComponentId, fields: Vec<(FieldId, Stored)>) -> Result<(), Error> {
        let (schema, screen, stepper) = (self.world.schema(), self.screen_moment(), &mut self.connection.stepper);
        if stepper.outbox.held.as_ref().is_none_or(|held| held.0 != component) {
            schema.check_input(component)?;
        }
        stepper.outbox.held = Some((component, schema.input_values(component, fields)?.into()));
        screen.into_iter().for_each(|screen| stepper.amend(screen));
        Ok(())
    }

    /// The input of the step under way, or else of the last, rounded as the server will get it. If that tick has none
    /// of this type, it is the type's default.
    pub fn input<T: Component>(&self) -> Result<T, Error> {
        Input::read_as(self.current_input(), &self.world)
    }

    /// [`input`](Self::input) as a [record](Value::record).
    pub fn input_value(&self, component: ComponentId) -> Value {
        Input::record(self.current_input(), self.world.schema(), component)
    }

    fn current_input(&self) -> Option<&Input> {
        self.connection.stepper.outbox.at(self.connection.stepper.head)
    }

    /// Says that the input of the new step under way, or else of the next, is aimed at an entity.
    ///
    /// A [rewind](crate::Server::rewind) then reads exactly the blend that was on this screen, even where that bridged a
    /// lost packet. Without it, the rewind reads the entity's true path at the moment shown. In a replay it does nothing.
    pub fn aim_at(&mut self, entity: EntityId) -> Result<(), Error> {
        if !self.is_shown(entity) {
            self.world.state.slot(entity)?;
        }
        let (Some(screen), Some(span)) = (self.screen_moment(), self.screen_span(entity)) else { return Ok(()) };
        let stepper = &mut self.connection.stepper;
        if stepper.open.is_some_and(|step| step.is_replay) {
            return Ok(());
        }
        stepper.aims.retain(|aim| aim.0 != entity);
        if stepper.aims.len() == MAX_AIMS {
            let text =
                format_args!("an input can aim at {MAX_AIMS} entities; a rewind reads others at the moment shown");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        stepper.aims.push((entity, span));
        stepper.amend(screen);
        Ok(())
    }

    /// What the last frame showed of the entities that are not predicted.
    fn screen_moment(&self) -> Option<Moment> {
        let newest = || Some(Moment::new(self.connection.replica.arrivals.newest()?, self.tick_rate()?));
        self.shown_moment().filter(|_| self.connection.replica.interpolator.is_in_use()).or_else(newest)
    }

    /// The two ticks between which the last frame showed an entity, and how far.
    fn screen_span(&self, entity: EntityId) -> Option<(Tick, Tick, f64)> {
        self.shown_ticks(entity).or_else(|| self.confirmed_tick(entity).map(|tick| (tick, tick, 0.0)))
    }
}

/// What is predicted, and how strictly. A change takes effect on the next frame.
impl Client {
    /// Sets which entities are predicted. At first it is all that this client owns. The limit is
    /// [`MAX_PREDICTED`](crate::limits::MAX_PREDICTED), with the pawn and the exceptions first.
    pub fn set_scope(&mut self, scope: Scope) {
        self.connection.stepper.tracks.scope = scope;
    }

    /// Makes an exception to the scope for as long as an entity is here, or with `None` ends it.
    pub fn predict(&mut self, entity: EntityId, is_predicted: Option<bool>) -> Result<(), Error> {
        self.world.state.slot(entity)?;
        let chosen = &mut self.connection.stepper.tracks.chosen;
        _ = match is_predicted {
            Some(is_predicted) => chosen.insert(entity, is_predicted),
            None => chosen.remove(&entity),
        };
        Ok(())
    }

    /// Whether the world holds an entity's predicted values. One that this client has authority over is not predicted.
    pub fn is_predicted(&self, entity: EntityId) -> bool {
        self.world.state.predicted_face(entity).is_some()
    }

    /// Every predicted entity, in the order of their ids.
    pub fn predicted(&self) -> impl Iterator<Item = EntityId> {
        self.connection.stepper.tracks.all.keys().copied().filter(|entity| self.is_predicted(*entity))
    }

    /// Has a component of predicted entities follow the server, and never cause a rollback. It is for what the server
    /// changes outside the step function, such as health. [`World::register`] gives the id.
    pub fn follow(&mut self, component: ComponentId) {
        self.connection.stepper.tracks.rules.followed.insert(component);
    }

    /// Lets the server's value of a field differ by this much in each number, or radians, with no rollback. At first
    /// it must be the same. The field must be in the schema, as it is once the client has connected.
    pub fn set_tolerance(&mut self, field: impl FieldKey, tolerance: f64) -> Result<(), Error> {
        let field = self.field_with_distance(field, tolerance)?;
        self.connection.stepper.tracks.rules.tolerances.insert(field, tolerance);
        Ok(())
    }

    /// Shows a correction to a field at once if it is larger than this in any number. At first all are smoothed, apart
    /// from teleports.
    pub fn set_snap_distance(&mut self, field: impl FieldKey, distance: f64) -> Result<(), Error> {
        let field = self.field_with_distance(field, distance)?;
        self.connection.stepper.tracks.rules.snaps.insert(field, distance);
        Ok(())
    }

    fn field_with_distance(&self, field: impl FieldKey, distance: f64) -> Result<FieldId, Error> {
        let field = field.id(&self.world)?;
        if !(0.0..=f64::MAX).contains(&distance) {
            let text = format!("{} is not a distance; give a finite number from zero up", Figure(distance));
            return Err(Error::new(ErrorKind::Invalid, text).about(self.world.schema().title(field)));
        }
        Ok(field)
    }
}
