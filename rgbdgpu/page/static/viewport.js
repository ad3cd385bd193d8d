// Which part of the floor is on the screen: x to the right, y up.

const PX_PER_M = [4, 600];
const MARGIN_PX = 44;
const SMALLEST_SIDE_M = 4;

export class Viewport extends EventTarget {
  centreM = [0, 0];
  pxPerM = 50;
  fitted = null; // the places that stay in view as the window changes, until the user moves the plan

  constructor(element) {
    super();
    this.element = element;
    this.sizePx = [element.clientWidth, element.clientHeight];
    new ResizeObserver(() => {
      this.sizePx = [element.clientWidth, element.clientHeight];
      this.fitted ? this.fit(this.fitted) : this.changed();
    }).observe(element.parentElement);
  }

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  pixel = ([x, y]) => [
    this.sizePx[0] / 2 + (x - this.centreM[0]) * this.pxPerM,
    this.sizePx[1] / 2 - (y - this.centreM[1]) * this.pxPerM,
  ];

  place = ([u, v]) => [
    this.centreM[0] + (u - this.sizePx[0] / 2) / this.pxPerM,
    this.centreM[1] - (v - this.sizePx[1] / 2) / this.pxPerM,
  ];

  pointer(event) {
    const box = this.element.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  fit(placesM) {
    const spans = [0, 1].map((axis) => placesM.map((place) => place[axis])).map((v) => [Math.min(...v), Math.max(...v)]);
    const scales = spans.map(([low, high], i) => (this.sizePx[i] - 2 * MARGIN_PX) / Math.max(high - low, SMALLEST_SIDE_M));
    this.centreM = spans.map(([low, high]) => (low + high) / 2);
    this.pxPerM = Math.max(Math.min(...scales), PX_PER_M[0]);
    this.fitted = placesM;
    this.changed();
  }

  // Zoom, and bring what was at one pixel to another.
  move(fromPx, toPx, zoom = 1) {
    const held = this.place(fromPx);
    this.pxPerM = Math.min(Math.max(this.pxPerM * zoom, PX_PER_M[0]), PX_PER_M[1]);
    const now = this.place(toPx);
    this.centreM = this.centreM.map((centre, axis) => centre + held[axis] - now[axis]);
    this.fitted = null;
    this.changed();
  }
}
