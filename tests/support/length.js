// An endurance case is short in the usual run, and long with `INSULA_LONG` set.

export function sized(short, long) {
  return process.env.INSULA_LONG ? long : short;
}
