/** A request that is turned away before anything runs. */
class Refusal extends Error {
  /** @param {number} statusCode @param {string} reason @param {string} message */
  constructor(statusCode, reason, message) {
    super(message);
    this.statusCode = statusCode;
    /** @type {Record<string, string>} This header lets the daemon free the call's key, so only a certain refusal may carry it. */
    this.headers = { "x-hookgate-refused": reason };
  }
}

module.exports = { Refusal };
