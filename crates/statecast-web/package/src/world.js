// The two ways to look at a client's entities. `types/world.d.ts` documents them.

/** @import * as api from "statecast-web" */
/** @import { Core } from "./core.js" */

/** @implements {api.Entities} */
class Entities {
  #core;
  #layer;

  /**
   * @param {Core} core
   * @param {"world" | "shown"} layer
   */
  constructor(core, layer) {
    this.#core = core;
    this.#layer = layer;
  }

  /** @type {api.Entities["entities"]} */
  entities() {
    return this.#core.run(`${this.#layer}.entities`);
  }

  /** @type {api.Entities["contains"]} */
  contains(entity) {
    return this.#core.run(`${this.#layer}.contains`, entity);
  }

  /** @type {api.Entities["has"]} */
  has(entity, component) {
    return this.#core.run(`${this.#layer}.has`, entity, component);
  }

  /** @type {api.Entities["get"]} */
  get(entity, component) {
    return this.#core.run(`${this.#layer}.get`, entity, component);
  }

  /** @type {api.Entities["query"]} */
  query(...components) {
    return this.#core.run(`${this.#layer}.query`, ...components);
  }

  /** @type {api.Entities["parent"]} */
  parent(entity) {
    return this.#core.run(`${this.#layer}.parent`, entity);
  }

  /** @type {api.Entities["globalTransform"]} */
  globalTransform(entity) {
    return this.#core.run(`${this.#layer}.globalTransform`, entity);
  }
}

/** @implements {api.Shown} */
export class Shown extends Entities {
  #core;

  /** @param {Core} core */
  constructor(core) {
    super(core, "shown");
    this.#core = core;
  }

  /** @returns {number | null} */
  get moment() {
    return this.#core.run("client.shownMoment");
  }

  /** @returns {number} */
  get delay() {
    return this.#core.run("client.shownDelay");
  }

  /** @type {api.Shown["isStarved"]} */
  isStarved(entity) {
    return this.#core.run("shown.isStarved", entity);
  }
}

/** @implements {api.World} */
export class World extends Entities {
  #core;

  /** @param {Core} core */
  constructor(core) {
    super(core, "world");
    this.#core = core;
  }

  /** @type {api.World["components"]} */
  components(entity) {
    return this.#core.run("world.components", entity);
  }

  /** @type {api.World["prefab"]} */
  prefab(entity) {
    return this.#core.run("world.prefab", entity);
  }

  /** @type {api.World["children"]} */
  children(entity) {
    return this.#core.run("world.children", entity);
  }

  /** @type {api.World["owner"]} */
  owner(entity) {
    return this.#core.run("world.owner", entity);
  }

  /** @type {api.World["authority"]} */
  authority(entity) {
    return this.#core.run("world.authority", entity);
  }

  /** @type {api.World["confirmedTick"]} */
  confirmedTick(entity) {
    return this.#core.run("world.confirmedTick", entity);
  }

  /** @type {api.World["replicated"]} */
  replicated(entity, component) {
    return this.#core.run("replicated.get", entity, component);
  }

  /** @type {api.World["spawn"]} */
  spawn(components, prefab) {
    return this.#core.run("write.spawn", components, prefab);
  }

  /** @type {api.World["despawn"]} */
  despawn(entity) {
    this.#core.run("write.despawn", entity);
  }

  /** @type {api.World["set"]} */
  set(entity, component, fields) {
    this.#core.run("write.set", entity, component, fields);
  }

  /** @type {api.World["insert"]} */
  insert(entity, component, fields) {
    this.#core.run("write.insert", entity, component, fields);
  }

  /** @type {api.World["remove"]} */
  remove(entity, component) {
    this.#core.run("write.remove", entity, component);
  }

  /** @type {api.World["force"]} */
  force(entity, field) {
    this.#core.run("write.force", entity, field);
  }

  /** @type {api.World["teleport"]} */
  teleport(entity) {
    this.#core.run("write.teleport", entity);
  }
}
