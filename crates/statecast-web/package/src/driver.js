/** @import * as api from "statecast-web" */
/** @import { Core } from "./core.js" */
/** @import { Route } from "./net/dial.js" */

import { errorFrom, messageOf, report, StatecastError } from "./errors.js";
import { Dispatcher } from "./events.js";
import { Link } from "./net/link.js";
import { LEFT } from "./net/socket.js";

/** How long after the game's last update the client starts to run itself, in milliseconds. */
const IDLE_AFTER = 100;
/** How often it then runs, and the least time between two runs that arrivals cause. */
const IDLE_PERIOD = 30;
const IDLE_GAP = 4;

/**
 * Runs a client: on each of the game's frames, and by itself when there are none.
 *
 * A hidden tab gets no frames and few timers, but its datagrams still arrive. So they drive it, and it stays current.
 */
export class Driver {
  /** @type {api.Client["state"]} */
  state = "connected";
  /** @type {StatecastError | undefined} Why it ended, once the game has been told. */
  ending;
  /** Whether the game has been told that the world has loaded. */
  isLoaded = false;
  /** @type {Pick<api.Client, "id" | "controller" | "tickRate">} That of the last server to admit the client. */
  welcome = { id: 0, controller: "0:0", tickRate: 0 };
  /** @type {(() => (now: number) => void) | undefined} Each server must be set up for prediction afresh. */
  #startPrediction;
  /** @type {((now: number) => void) | undefined} */
  #runSteps;
  /** @type {StatecastError | undefined} Why it could not follow, which the core knows only as leaving. */
  #failure;
  #core;
  #routeTo;
  #timer;
  #lastFrame = -Infinity;
  #lastRun = -Infinity;
  #isRunning = false;
  /** A client may be sent on before any server has admitted it. */
  #hasJoined = false;
  /** Events wait while the code that awaited the connection adds its listeners. */
  #isHolding = false;

  /**
   * @param {Core} core
   * @param {Route} route
   * @param {Readonly<api.Conditions>} conditions
   * @param {(address: string) => Route} routeTo The way to a server that the client is sent on to.
   */
  constructor(core, route, conditions, routeTo) {
    this.#core = core;
    this.#routeTo = routeTo;
    this.events = new Dispatcher(core);
    this.connected = this.events.outcome("welcome");
    this.link = new Link(core, route, conditions, () => this.#runIfIdle());
    this.#timer = setInterval(() => this.#runIfIdle(), IDLE_PERIOD);
    core.onFault = (error) => {
      this.link.close(LEFT, "it failed");
      this.#deliver({ type: "disconnected", error });
    };
  }

  frame() {
    if (this.#isRunning) throw new StatecastError("notAllowed", "`update` was called from a listener or a step");
    this.#isHolding = false;
    this.#lastFrame = performance.now();
    this.#run(this.#lastFrame, (now) => this.#runSteps?.(now));
  }

  /** @param {() => (now: number) => void} start Sets prediction up, and returns what runs the steps. */
  predict(start) {
    if (this.state !== "moving") this.#runSteps = start();
    this.#startPrediction = start;
  }

  /** @param {string} why */
  disconnect(why) {
    if (this.state === "disconnected") return;
    this.#core.run("client.disconnect", why);
    this.state = "disconnected";
    this.link.send();
    queueMicrotask(() => this.#run(performance.now()));
  }

  #runIfIdle() {
    const now = performance.now();
    if (this.#isRunning || this.ending || now - this.#lastFrame < IDLE_AFTER || now - this.#lastRun < IDLE_GAP) return;
    try {
      this.#run(now);
    } catch (error) {
      report(error);
    }
  }

  /**
   * @param {number} now
   * @param {(now: number) => void} [runSteps]
   */
  #run(now, runSteps) {
    this.#isRunning = true;
    this.#lastRun = now;
    try {
      this.link.receive();
      this.#drain();
      try {
        runSteps?.(now);
      } finally {
        this.link.prepare(now);
        // The core times its handshake from its first tick, which must not count the dialling.
        if (this.link.hasOpened) this.#core.run("client.tick", now);
        else if (this.state === "moving" && now > this.link.deadline) this.#giveUp("timedOut", this.link.trouble);
        this.link.send();
      }
      // What the tick has shown, so that the frame is drawn with it.
      this.#drain();
    } finally {
      this.#isRunning = false;
    }
  }

  #drain() {
    while (!this.#isHolding) {
      const event = this.#core.run("client.event");
      if (!event) return;
      if (event.error) event.error = errorFrom(event.error);
      this.#deliver(event);
    }
  }

  /** @param {string} address */
  #follow(address) {
    this.state = "moving";
    this.isLoaded = false;
    this.#runSteps = undefined;
    this.link.send();
    try {
      this.link.begin(this.#routeTo(address));
    } catch (error) {
      this.#giveUp("refused", messageOf(error));
    }
  }

  /**
   * @param {api.DisconnectCode} code
   * @param {string} why
   */
  #giveUp(code, why) {
    this.#failure = new StatecastError(code, `the client cannot follow to the next server: ${why}`);
    this.disconnect("it cannot follow");
  }

  #arrive() {
    this.state = "connected";
    try {
      this.#runSteps = this.#startPrediction?.();
    } catch (error) {
      report(error);
    }
  }

  /** @param {{ type: string, [member: string]: any }} event */
  #deliver(event) {
    switch (event.type) {
      case "connected":
        this.welcome = event.value;
        if (this.state === "moving") this.#arrive();
        if (this.#hasJoined) return this.events.dispatch({ type: "connected" });
        this.#hasJoined = true;
        this.#isHolding = true;
        setTimeout(() => {
          this.#isHolding = false;
        });
        break;
      case "moving":
        if (this.state !== "disconnected") this.#follow(event.address);
        break;
      case "loaded":
      case "levelChanged":
        this.isLoaded = event.type === "loaded";
        break;
      case "interrupted":
      case "resumed":
        if (this.state !== "disconnected") this.state = event.type === "resumed" ? "connected" : "resuming";
        break;
      case "disconnected":
        clearInterval(this.#timer);
        this.state = "disconnected";
        event.error = this.#failure ?? event.error;
        this.ending = event.error;
    }
    this.events.dispatch(event);
  }
}
