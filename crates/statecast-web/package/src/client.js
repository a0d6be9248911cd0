// The client as a game sees it. `types/client.d.ts` documents it.

/** @import * as api from "statecast-web" */
/** @import { Core } from "./core.js" */
/** @import { Driver } from "./driver.js" */

import { checkConditions } from "./net/conditions.js";
import { startPrediction } from "./prediction.js";
import { Shown, World } from "./world.js";

/** @implements {api.Client} */
export class Client {
  #core;
  #driver;

  /**
   * @param {Core} core
   * @param {Driver} driver
   */
  constructor(core, driver) {
    this.#core = core;
    this.#driver = driver;
    this.world = new World(core);
    this.shown = new Shown(core);
  }

  get id() {
    return this.#driver.welcome.id;
  }

  get controller() {
    return this.#driver.welcome.controller;
  }

  get tickRate() {
    return this.#driver.welcome.tickRate;
  }

  get state() {
    return this.#driver.state;
  }

  get transport() {
    return /** @type {api.Transport} */ (this.#driver.link.transport);
  }

  get address() {
    return String(this.#driver.link.route.address);
  }

  /** @returns {Readonly<api.Conditions>} */
  get conditions() {
    return this.#driver.link.conditions;
  }

  /** @param {Partial<api.Conditions>} conditions */
  set conditions(conditions) {
    this.#driver.link.conditions = checkConditions(conditions);
  }

  /** @returns {api.EntityId | null} */
  get pawn() {
    return this.#core.run("client.pawn");
  }

  /** @returns {number} */
  get progress() {
    return this.#core.run("client.progress");
  }

  /** @returns {string | null} */
  get level() {
    return this.#core.run("client.level");
  }

  /** @returns {api.SchemaInfo} */
  get schema() {
    return this.#core.run("client.schema");
  }

  /** @returns {api.Stats} */
  get stats() {
    return this.#core.run("client.stats");
  }

  /** @returns {number | null} */
  get oldestRollback() {
    return this.#core.run("client.oldestRollback");
  }

  /** @type {api.Client["update"]} */
  update() {
    this.#driver.frame();
  }

  /** @type {api.Client["disconnect"]} */
  disconnect(why = "goodbye") {
    this.#driver.disconnect(why);
  }

  /** @type {api.Client["loaded"]} */
  loaded() {
    const { ending, isLoaded, events } = this.#driver;
    if (ending || isLoaded) return ending ? Promise.reject(ending) : Promise.resolve();
    return new Promise((resolve, reject) => {
      /** @param {{ error?: Error }} event */
      const settle = ({ error }) => {
        for (const stop of stops) stop();
        if (error) reject(error);
        else resolve();
      };
      const stops = [events.on("loaded", settle), events.on("disconnected", settle)];
    });
  }

  /** @type {api.Client["ready"]} */
  ready() {
    this.#core.run("client.ready");
  }

  /** @type {api.Client["resync"]} */
  resync() {
    this.#core.run("client.resync");
  }

  /** @type {api.Client["on"]} */
  on(type, listener) {
    return this.#driver.events.on(type, listener);
  }

  /** @type {api.Client["watch"]} */
  watch(component, listener) {
    return this.#driver.events.watch(component, listener);
  }

  /** @type {api.Client["handle"]} */
  handle(name, handler) {
    return this.#driver.events.handle(name, handler);
  }

  /** @type {api.Client["call"]} */
  call(name, args) {
    return this.#outcome(this.#core.run("call.make", name, args));
  }

  /** @type {api.Client["callOn"]} */
  callOn(entity, name, args) {
    return this.#outcome(this.#core.run("call.make", name, args, entity));
  }

  /** @type {api.Client["owned"]} */
  owned() {
    return this.#core.run("client.owned");
  }

  /** @type {api.Client["owns"]} */
  owns(entity) {
    return this.#core.run("world.owns", entity);
  }

  /** @type {api.Client["role"]} */
  role(entity) {
    return this.#core.run("world.role", entity);
  }

  /** @type {api.Client["hasAuthority"]} */
  hasAuthority(entity) {
    return this.#core.run("world.hasAuthority", entity);
  }

  /** @type {api.Client["isPredicted"]} */
  isPredicted(entity) {
    return this.#core.run("world.isPredicted", entity);
  }

  /** @type {api.Client["replicate"]} */
  replicate(entity) {
    return this.#outcome(this.#core.run("client.replicate", entity));
  }

  /** @type {api.Client["requestAuthority"]} */
  requestAuthority(entity) {
    return this.#outcome(this.#core.run("client.requestAuthority", entity));
  }

  /** @type {api.Client["requestDespawn"]} */
  requestDespawn(entity) {
    return this.#outcome(this.#core.run("client.requestDespawn", entity));
  }

  /** @type {api.Client["releaseAuthority"]} */
  releaseAuthority(entity) {
    this.#core.run("client.releaseAuthority", entity);
  }

  /** @type {api.Client["startPrediction"]} */
  startPrediction(options) {
    this.#driver.predict(() => startPrediction(this.#core, this.world, options));
  }

  /** @type {api.Client["predict"]} */
  predict(entity, isPredicted) {
    this.#core.run("step.predict", entity, isPredicted);
  }

  /** @type {api.Client["aimAt"]} */
  aimAt(entity) {
    this.#core.run("step.aimAt", entity);
  }

  /** @type {api.Client["rollBack"]} */
  rollBack(tick) {
    this.#core.run("step.rollBack", tick);
  }

  /**
   * @param {string | null} id
   * @returns {any}
   */
  #outcome(id) {
    return id === null ? undefined : this.#driver.events.outcome(id);
  }
}
