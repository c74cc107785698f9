// What keeps a test's result apart from the time of day, and from how busy the machine is.

import fs from "node:fs";

const hours = new Date().getUTCHours() - 12;
/** A zone where it is about noon, so that no day ends during a test. */
export const NOON = `Etc/GMT${hours < 0 ? "" : "+"}${hours}`;

export const HAS_PROC = fs.existsSync("/proc/self/stat");

/** The processor time that a process spends during `work`, in hundredths of a second. Needs `HAS_PROC`. */
export async function ticksSpent(pid, work) {
  const soFar = () => {
    const [user, system] = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
    return Number(user) + Number(system);
  };
  const before = soFar();
  await work();
  return soFar() - before;
}

/**
 * A time limit of the host's that a test must stay within, in seconds. The host's clock cannot be stopped, so this is
 * far more than a busy machine needs. The test then waits until a twin that does nothing has run into the limit.
 */
export const ROOMY_SECONDS = 4;
