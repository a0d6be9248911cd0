export { connect } from "./connect.js";
export { StatecastError } from "./errors.js";
