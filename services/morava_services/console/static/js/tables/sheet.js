// The table in hand: its file, how it is read, and what is asked of it.

import { call, upload } from "../api.js";

export const isInput = (column) => ["numeric", "nominal"].includes(column.kind);

export class Sheet {
  reading = { kinds: {} };
  excluded = new Set();

  constructor(file) {
    this.file = file;
  }

  /** Calls `ask` with the fields that name the table. The server keeps a file for an hour, so it may go up again. */
  async with(ask) {
    if (!(Date.now() - this.sentAt < 15 * 60_000)) {
      this.table = (await upload("files", this.file)).file;
      this.sentAt = Date.now();
    }
    return ask({ table: this.table, reading: this.reading });
  }

  async describe() {
    this.description = await this.with((fields) => call("POST", "tables/describe", fields));
    const names = this.inputs.map((column) => column.name);
    if (!names.includes(this.target)) this.target = names.at(-1);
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
