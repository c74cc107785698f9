// What the system says about itself and about a process.

import fs from "node:fs";
import os from "node:os";
import { setTimeout as delay } from "node:timers/promises";

/** Linux reports CPU time in these units whatever its own clock rate. */
const TICKS_A_SECOND = 100;

function fileSystemOf(directory) {
  const real = `${fs.realpathSync(directory)}/`;
  const mounts = fs.readFileSync("/proc/mounts", "utf8").trim().split("\n");
  const above = mounts.map((line) => line.split(" ")).filter(([, at]) => real.startsWith(at.replace(/\/?$/, "/")));
  return above.sort((a, b) => a[1].length - b[1].length).at(-1)?.[2] ?? "unknown";
}

export function machine(work) {
  return {
    processor: os.cpus()[0]?.model ?? "unknown",
    cores: os.availableParallelism(),
    memoryGib: Math.round(os.totalmem() / 2 ** 30),
    kernel: `${os.type()} ${os.release()}`,
    fileSystem: fileSystemOf(work),
    node: process.version,
    loadAverage: os.loadavg()[0],
  };
}

export function describeMachine({ processor, cores, memoryGib, kernel, fileSystem, node, loadAverage }) {
  const hardware = `${processor}, ${cores} cores, ${memoryGib} GiB`;
  return `${hardware}; ${kernel}, ${fileSystem}; Node ${node}; load average ${loadAverage.toFixed(2)} at the start`;
}

/** Memory is in MiB. */
export function footprint(pid) {
  const read = (name) => fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
  const rollup = read("smaps_rollup");
  const mib = (name) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(rollup)[1]) / 1024;
  return {
    rss: mib("Rss"),
    pss: mib("Pss"),
    anonymous: mib("Anonymous"),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    threads: fs.readdirSync(`/proc/${pid}/task`).length,
    mappings: read("maps").trim().split("\n").length,
  };
}

function cpuSeconds(pid) {
  const stat = fs.readFileSync(`/proc/${pid}/stat`, "utf8");
  const [user, system] = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** The percentage of one core that a process uses over the coming seconds. */
export async function cpuPercent(pid, seconds) {
  const before = cpuSeconds(pid);
  await delay(seconds * 1000);
  return ((cpuSeconds(pid) - before) / seconds) * 100;
}
