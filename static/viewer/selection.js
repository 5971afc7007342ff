// Which visits stand side by side, and which of them is being read.

export const MOST_VISITS = 5;

export class Selection {
  /** Starts with the opened visit and those just before it, or just after where there are too few. */
  constructor(visits, opened, count) {
    const last = Math.max(visits.indexOf(opened), count - 1);
    Object.assign(this, { visits, current: opened, shown: visits.slice(last + 1 - count, last + 1), room: count });
  }

  /** Reads a visit, which takes the place of the farthest one if there is no room for it. */
  open(visit, room = this.room) {
    const distance = (other) => Math.abs(this.visits.indexOf(other) - this.visits.indexOf(visit));
    const kept = [...new Set([visit, ...this.shown])].sort((a, b) => distance(a) - distance(b)).slice(0, room);
    this.shown = this.visits.filter((other) => kept.includes(other));
    this.current = visit;
  }

  step(by) {
    this.open(this.visits[this.visits.indexOf(this.current) + by] ?? this.current);
  }

  /** Adds or removes a visit to compare with. The one being read stays. */
  toggle(visit) {
    if (visit === this.current) return;
    const others = this.shown.filter((other) => other !== this.current && other !== visit);
    const kept = this.shown.includes(visit) ? others : [visit, ...others.slice(2 - MOST_VISITS)];
    this.shown = this.visits.filter((other) => other === this.current || kept.includes(other));
    this.room = this.shown.length;
  }

  before(visit) {
    return this.shown[this.shown.indexOf(visit) - 1];
  }
}
