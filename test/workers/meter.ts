import { runInDurableObject } from "cloudflare:test";

/** Counts what Cloudflare bills an object for, for as long as its instance lives. Setting the alarm is a row written. */
export async function meter(stub) {
  let cursors = [];
  let alarms = 0;
  await runInDurableObject(stub, (_, { storage }) => {
    const exec = storage.sql.exec.bind(storage.sql);
    const setAlarm = storage.setAlarm.bind(storage);
    storage.sql.exec = (...args) => {
      cursors.push(exec(...args));
      return cursors.at(-1);
    };
    storage.setAlarm = (...args) => {
      alarms++;
      return setAlarm(...args);
    };
  });

  return async function measure(work) {
    [cursors, alarms] = [[], 0];
    await work();
    return runInDurableObject(stub, () => {
      const sum = (count) => cursors.reduce((total, cursor) => total + cursor[count], 0);
      return { written: sum("rowsWritten") + alarms, read: sum("rowsRead"), statements: cursors.length };
    });
  };
}

/** Runs one statement in an object's database. */
export function query(stub, sql, ...values) {
  return runInDurableObject(stub, (_, { storage }) => storage.sql.exec(sql, ...values).toArray());
}

export const alarmOf = (stub) => runInDurableObject(stub, (_, { storage }) => storage.getAlarm());
