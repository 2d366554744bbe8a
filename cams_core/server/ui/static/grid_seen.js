// Which items of the grid the person has seen: those whose top and bottom have both stood in view.

const DWELL_MS = 600; // longer than a double press, and too short to hold up a reader
const HEARD_SECONDS = 2;

class SeenItems {
  constructor() {
    this.edges = new Map(); // marker element → when it counts as seen
    this.observer = new IntersectionObserver((entries) => entries.forEach((entry) => this.onCross(entry)));
  }

  /** Watches an item's element from when its picture can be painted. */
  async watch(node) {
    const edges = ["top", "bottom"].map((side) => node.appendChild(box(`cams-edge cams-edge-${side}`)));
    edges.forEach((edge) => this.edges.set(edge, Infinity));
    await node.querySelector("img")?.decode().catch(() => {});
    edges.forEach((edge) => this.observer.observe(edge));
  }

  forget(node) {
    for (const edge of node.querySelectorAll(".cams-edge")) {
      this.observer.unobserve(edge);
      this.edges.delete(edge);
    }
  }

  onCross({ target, isIntersecting, time }) {
    if (this.edges.get(target) > time) this.edges.set(target, isIntersecting ? time + DWELL_MS : Infinity);
  }

  /** The item's first edge that had not been seen at that time. */
  unseenEdge(node, time) {
    return [...node.querySelectorAll(".cams-edge")].find((edge) => this.edges.get(edge) > time);
  }

  isInView(edge) {
    return this.edges.get(edge) < Infinity;
  }

  isUnheard(node) {
    const clip = node.querySelector("audio");
    if (!clip || clip.ended || clip.error) return false;
    const parts = Array.from(clip.played, (_, at) => clip.played.end(at) - clip.played.start(at));
    return parts.reduce((sum, part) => sum + part, 0) < HEARD_SECONDS;
  }
}
