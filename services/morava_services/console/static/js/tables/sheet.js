// The table in hand: its file, how it is read, and what is asked of it.

import { call } from "../api.js";
import { hold, snapshot } from "../files.js";

export const isInput = (column) => ["numeric", "nominal"].includes(column.kind);

export class Sheet {
  reading = {};
  excluded = new Set();
  turn = Promise.resolve();
  use = new AbortController();

  constructor(file) {
    this.file = file;
  }

  close() {
    this.use.abort();
  }

  /** Calls `ask` with the fields that name the table. The server keeps a file for an hour, so it may go up again. */
  async with(ask) {
    if (!(Date.now() - this.sentAt < 15 * 60_000)) {
      this.table = await hold((this.copy ??= await snapshot(this.file)), this.use.signal, this.table);
      this.sentAt = Date.now();
    }
    return ask({ table: this.table, reading: this.reading });
  }

  /** `change` makes a new reading of the present one. Changes take turns, and a refused one leaves all as it was. */
  read(change = (reading) => reading) {
    const describe = async () => {
      const reading = change(this.reading);
      const description = await this.with(({ table }) => call("POST", "tables/describe", { table, reading }));
      Object.assign(this, { reading, description });
      const names = this.inputs.map((column) => column.name);
      if (!names.includes(this.target)) this.aim(names.at(-1));
    };
    return (this.turn = this.turn.then(describe, describe));
  }

  aim(target) {
    Object.assign(this, { target, positive: "", task: "" });
  }

  get inputs() {
    return this.description.columns.filter(isInput);
  }

  get question() {
    const exclude = this.inputs
      .map((column) => column.name)
      .filter((name) => this.excluded.has(name) && name !== this.target);
    return {
      target: this.target,
      exclude,
      positive: this.positive ? [this.positive] : [],
      task: this.task || null,
      patient: this.patient || null,
    };
  }
}
