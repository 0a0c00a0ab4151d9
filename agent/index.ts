export { openImage } from './open.js';
